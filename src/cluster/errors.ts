import { ClusterError } from '../admission/failure.ts';

/** `action` reads like a right: `list limitranges in namespace shop`. */
export function errorForStatus(status: number, action: string, detail?: string): ClusterError {
  const more = detail ? `: ${detail}` : '';
  switch (status) {
    case 401:
      return new ClusterError('unauthorized', `the API server did not accept the credentials (401) to ${action}`);
    case 403:
      return new ClusterError('forbidden', `the right to ${action} is missing (403)${more}`);
    case 404:
      return new ClusterError('not-found', `cannot ${action}: the API server does not have it (404)${more}`);
    case 429:
      return new ClusterError('throttled', `the API server is throttling (429) requests to ${action}`);
    default:
      return new ClusterError(
        status < 500 ? 'refused' : 'server-error',
        `the API server answered ${status} when asked to ${action}${more}`,
      );
  }
}

/** Gives the code and not the address, because the message may go to a stranger. */
export function unreachable(cause: unknown, action: string): ClusterError {
  const code = (cause as NodeJS.ErrnoException | undefined)?.code ?? 'no answer';
  return new ClusterError('unreachable', `cannot reach the API server (${code}) to ${action}`, { cause });
}
