import { divideUp, ifPositive, type Quantity } from '../../kube/quantity.ts';
import { fromUnits, type Resource, type Size, unitsOf } from '../../kube/resources.ts';

/** `quantity × times ÷ over`, in whole millicores or bytes, and in the format of `quantity`. */
export function inProportion(
  resource: Resource,
  quantity: Quantity,
  times: Quantity,
  over: Quantity,
  rounding: 'down' | 'up' = 'down',
): Quantity {
  const product = unitsOf(quantity, resource) * unitsOf(times, resource);
  const divisor = unitsOf(over, resource);
  return fromUnits(rounding === 'up' ? divideUp(product, divisor) : product / divisor, resource, quantity.format);
}

/** The limit that keeps a container's ratio at a new request. Undefined if the container gets no limit. */
export function scaledLimit(
  resource: Resource,
  original: Size,
  newRequest: Quantity | undefined,
  defaultLimit?: Quantity,
): Quantity | undefined {
  const request = ifPositive(original.request);
  const limit = ifPositive(original.limit) ?? ifPositive(defaultLimit);
  if (!limit || !newRequest || newRequest.nanos <= 0n) return undefined;
  if (!request || request.nanos === limit.nanos) return newRequest;
  return inProportion(resource, limit, newRequest, request);
}
