const DNS_LABEL = /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^[a-z0-9]+(?:(?:-+|\.)[a-z0-9]+)*$/;
const LABEL_VALUE = /^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$/;

/** An RFC 1123 label, as required of namespace names, container names and API versions. */
export function isDnsLabel(text: string): boolean {
  return DNS_LABEL.test(text);
}

/** An RFC 1123 subdomain, as required of most object names and of API groups. */
export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && DNS_SUBDOMAIN.test(text);
}

export function isLabelValue(text: string): boolean {
  return LABEL_VALUE.test(text);
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  return name !== '' && isLabelValue(name) && (slash === -1 || isDnsSubdomain(text.slice(0, slash)));
}

/** `v1` or `GROUP/v1`. */
export function isApiVersion(text: string): boolean {
  const slash = text.indexOf('/');
  return isDnsLabel(text.slice(slash + 1)) && (slash === -1 || isDnsSubdomain(text.slice(0, slash)));
}

/** The API group in an `apiVersion`. Empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The prefix of this project's annotations and labels. */
export const OUR_PREFIX = 'vpa-webhook.io/';
