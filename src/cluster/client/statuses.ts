import { type CauseDetail, ClusterError } from '../../errors.ts';

/** `action` is in RBAC terms: `list limitranges in namespace shop`. `said` is the API server's own message. */
export function errorForStatus(status: number, action: string, said = ''): ClusterError {
  const more = said && `: ${said}`;
  const options = { detail: detailOf(said) };
  switch (status) {
    case 401:
      return new ClusterError('unauthorized', `the API server did not accept the credentials (401) to ${action}`);
    case 403:
      return new ClusterError('forbidden', `the right to ${action} is missing (403)${more}`, options);
    case 404:
      return new ClusterError('not-found', `cannot ${action}: the API server does not have it (404)${more}`);
    case 429:
      return new ClusterError('throttled', `the API server is throttling (429) requests to ${action}`, options);
    default:
      return new ClusterError(
        status < 500 ? 'refused' : 'server-error',
        `the API server answered ${status} when asked to ${action}${more}`,
        options,
      );
  }
}

/** Why the API server could not call a webhook, in its words. Undefined for any other error. */
export function whyWebhookNotReached(error: unknown): string | undefined {
  if (!(error instanceof ClusterError) || error.detail !== 'webhook-not-reached') return undefined;
  return error.message.replace(/^.*failed calling webhook "[^"]*": /, '');
}

/** A Status has no code for these causes, so they are recognized by its message, here and nowhere else. */
function detailOf(said: string): CauseDetail | undefined {
  if (said.includes('failed calling webhook')) return 'webhook-not-reached';
  if (said.includes('exceeded quota')) return 'quota-exceeded';
  if (said.includes('disruption budget')) return 'disruption-budget';
  return said.includes('is being terminated') ? 'namespace-terminating' : undefined;
}

/** Whether a Node.js error code means that the peer's TLS certificate is not trusted. */
export function isCertificateFault(code: string): boolean {
  return /CERT|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code);
}

/** The message has the error code but not the server's address, because it may go to an untrusted caller. */
export function unreachable(cause: unknown, action: string): ClusterError {
  const code = (cause as NodeJS.ErrnoException | undefined)?.code ?? 'no answer';
  const detail = isCertificateFault(code) ? 'untrusted-certificate' : undefined;
  return new ClusterError('unreachable', `cannot reach the API server (${code}) to ${action}`, { cause, detail });
}
