import { groupBy } from '../../kube/groups.ts';
import { isObject } from '../../kube/schema.ts';

/** The value at a path in JSON that has not been checked. */
export function fieldOf(json: unknown, ...path: readonly string[]): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), json);
}

/** Drops managedFields, which sizing does not read and which are often half of an object. */
export function withoutManagedFields(json: unknown): unknown {
  const metadata = fieldOf(json, 'metadata');
  if (isObject(metadata)) metadata.managedFields = undefined;
  return json;
}

/** Groups objects by a string field. Objects that lack the field are left out. */
export function groupByField(objects: readonly unknown[], ...path: readonly string[]): Map<string, unknown[]> {
  const hasField = objects.filter((object) => typeof fieldOf(object, ...path) === 'string');
  return groupBy(hasField, (object) => String(fieldOf(object, ...path)));
}
