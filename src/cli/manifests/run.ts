import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { toPem } from '../../cluster/certificates.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { crdRulesPatch } from '../../manifests/crd-rules.ts';
import { type Installation, installationManifests } from '../../manifests/installation.ts';
import { type MutationVersion, mutationPolicy } from '../../manifests/mutation-policy.ts';
import { PLACEHOLDER_URL } from '../../manifests/names.ts';
import { validationPolicies } from '../../manifests/validation-policy.ts';
import { readSetting } from '../../settings.ts';
import { formatGates, type Gates } from '../../vpa/gates.ts';
import type { ScopeFlags } from '../options.ts';

export type Part = 'all' | 'validation-policy' | 'crd-rules' | 'mutation-policy';

export interface ManifestsFlags extends ScopeFlags, Omit<Installation, keyof ScopeFlags | 'featureGates'> {
  readonly url?: string;
  readonly caFile?: string;
  readonly featureGates: Gates;
  readonly apiVersion: MutationVersion;
}

export function printManifests(part: Part, flags: ManifestsFlags): string {
  const { url = PLACEHOLDER_URL, caFile, featureGates, namespaces = [], ignoredNamespaces = [] } = flags;
  switch (part) {
    case 'validation-policy':
      return toYaml(validationPolicies(featureGates));
    case 'crd-rules':
      return `${JSON.stringify(crdRulesPatch(featureGates), null, 2)}\n`;
    case 'mutation-policy':
      return toYaml(mutationPolicy(flags.apiVersion, { only: namespaces, except: ignoredNamespaces }));
    case 'all': {
      const caBundle = caFile && readSetting('--ca-file', () => btoa(toPem(readFileSync(caFile, 'latin1'))));
      const options = { ...flags, namespaces, ignoredNamespaces, featureGates: formatGates(featureGates) };
      return toYaml(installationManifests(options, { url, caBundle }, flags.apiVersion));
    }
  }
}

// kubectl reads YAML 1.1, so a namespace named `no` needs its quotes.
function toYaml(manifests: readonly Manifest[]): string {
  return manifests
    .map((each) => stringify(each, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}
