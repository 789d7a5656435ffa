import type { ApiReads } from '../cluster/client/api.ts';
import { certificatesIn } from '../cluster/client/certificates.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt } from '../kube/template.ts';
import { ROOT_CA_CONFIG_MAP } from '../manifests/names.ts';

/** The fingerprints of the cluster's CAs that the webhook does not trust yet, as happens during a CA rotation. */
export async function untrustedAuthorities(
  api: ApiReads,
  namespace: string,
  trusts: readonly string[],
  deadline: number,
): Promise<string[]> {
  const address = { apiVersion: 'v1', plural: 'configmaps', namespace, name: ROOT_CA_CONFIG_MAP };
  const data = fieldAt(await api.get(address, deadline), 'data');
  const published = certificatesIn(isObject(data) ? String(data['ca.crt']) : '');
  const untrusted = published.map(({ fingerprint256 }) => fingerprint256).filter((each) => !trusts.includes(each));
  // A webhook that trusts none of the CAs, and can still read the cluster, goes through a proxy, so none is reported.
  return untrusted.length < published.length ? untrusted : [];
}
