import { MalformedError } from '../kube/schema.ts';

/** A closed set, because each one is a metric's label. */
export const CAUSES = [
  'unreachable',
  'timeout',
  'throttled',
  'rate-limited',
  'unauthorized',
  'forbidden',
  'not-found',
  'refused',
  'server-error',
  'malformed',
  'internal',
] as const;
export type Cause = (typeof CAUSES)[number];

/** Something that kept a decision from being made on current facts. */
export interface Failure {
  readonly reason: Cause;
  readonly message: string;
}

/** A request to the cluster that gave no answer that can be used. */
export class ClusterError extends Error implements Failure {
  override readonly name = 'ClusterError';
  readonly reason: Cause;

  constructor(reason: Cause, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

export function messageOf(error: unknown): string {
  // Node reports a refusal from each of a host's addresses as an AggregateError with no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function toFailure(error: unknown): Failure {
  if (error instanceof ClusterError) return error;
  return { reason: error instanceof MalformedError ? 'malformed' : 'internal', message: messageOf(error) };
}
