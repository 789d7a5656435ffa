/** Why a read or a decision failed. The set is closed, because the values are metric labels. */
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

/** A finer cause, for callers that handle one kind of refusal or connection error differently. */
export type CauseDetail =
  'untrusted-certificate' | 'webhook-not-reached' | 'namespace-terminating' | 'disruption-budget' | 'quota-exceeded';

/** A failed read or an internal error, as plain data for logs and metrics. */
export interface Failure {
  readonly reason: Cause;
  readonly detail?: CauseDetail;
  readonly message: string;
  /** Set only for an unexpected internal error. */
  readonly stack?: string;
}

/** A request to the API server failed, or its response cannot be used. */
export class ClusterError extends Error {
  override readonly name = 'ClusterError';
  readonly reason: Cause;
  readonly detail?: CauseDetail;

  constructor(reason: Cause, message: string, options?: ErrorOptions & { detail?: CauseDetail }) {
    super(message, options);
    this.reason = reason;
    this.detail = options?.detail;
  }
}

/** An object that does not have the shape that Kubernetes gives its kind. */
export class MalformedError extends Error {
  override readonly name = 'MalformedError';
}

/** An object that is malformed in one field. `what` names the object. */
export class FieldError extends MalformedError {
  readonly field: string;
  readonly fault: string;

  constructor(what: string, field: string, fault: string) {
    super(`${what}: ${field}: ${fault}`);
    this.field = field;
    this.fault = fault;
  }
}

/** An error that the user can fix. The message is one line that names the cause and the setting to change. */
export class SettingError extends Error {
  override readonly name = 'SettingError';

  constructor(setting: string, cause: unknown) {
    const lines = messageOf(cause).trim();
    super(`${setting}: ${lines.replace(/\s*\n\s*/g, ' ')}`, { cause });
  }
}

/** A file that cannot be used. The message starts with the file's name, and the line number if that is known. */
export class FileError extends Error {
  override readonly name = 'FileError';

  constructor(place: string, cause: unknown) {
    super(`${place}: ${messageOf(cause)}`, { cause });
  }
}

/** The dry run that tests the webhook failed, so the Lease that lets the updater evict must not be renewed. */
export class ProbeError extends Error {
  override readonly name = 'ProbeError';
}

export function messageOf(error: unknown): string {
  // Node reports a refusal from each of a host's addresses as an AggregateError with no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function failedWith(error: unknown, ...reasons: Cause[]): error is ClusterError {
  return error instanceof ClusterError && reasons.includes(error.reason);
}

/** Whether the cluster's answer is at fault, and not our own code. */
export function isFailedRead(error: unknown): error is ClusterError | MalformedError {
  return error instanceof ClusterError || error instanceof MalformedError;
}

export function toFailure(error: unknown): Failure {
  const message = messageOf(error);
  if (error instanceof ClusterError) return { reason: error.reason, detail: error.detail, message };
  if (error instanceof MalformedError) return { reason: 'malformed', message };
  const expected = error instanceof SettingError || error instanceof ProbeError;
  return { reason: 'internal', message, stack: error instanceof Error && !expected ? error.stack : undefined };
}
