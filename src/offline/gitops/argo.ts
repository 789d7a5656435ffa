import * as z from 'zod/mini';
import { check, optional } from '../../kube/schema.ts';
import type { Located } from '../input.ts';
import { hasPlaceholder } from '../templates.ts';
import { qualifiedNameOf } from '../unseen.ts';
import { type Delivery, metadataSchema, OPTIONAL } from './delivery.ts';

const { text, flag, list, map } = OPTIONAL;

const kustomize = z.object({
  namespace: text,
  namePrefix: text,
  nameSuffix: text,
  patches: list,
  components: list,
  ignoreMissingComponents: flag,
  replicas: optional(z.array(z.object({ name: z.string(), count: z.coerce.number() }))),
  commonAnnotations: map,
  commonLabels: map,
  labelWithoutSelector: flag,
  labelIncludeTemplates: flag,
});

const source = z.object({
  repoURL: text,
  path: text,
  chart: text,
  ref: text,
  plugin: map,
  kustomize: optional(kustomize),
  directory: optional(z.object({ recurse: flag, include: text, exclude: text })),
});

const application = z.object({
  spec: z.object({
    source: optional(source),
    sources: optional(z.array(source)),
    sourceHydrator: optional(z.object({ drySource: source })),
    destination: optional(z.object({ name: text, server: text, namespace: text })),
    syncPolicy: optional(z.object({ syncOptions: list, managedNamespaceMetadata: optional(metadataSchema) })),
  }),
});

const OWN_CLUSTER = /^(?:in-cluster$|https:\/\/kubernetes\.default\.svc)/;

/** What an Argo CD Application applies, for each of its sources. `cluster` is where the Application itself is. */
export function argoDeliveries({ object, location }: Located, cluster?: string): Delivery[] {
  const about = { name: qualifiedNameOf(object), location };
  const parsed = check(application, object);
  if (!('value' in parsed))
    return [{ ...about, fault: parsed.faults[0], source: '', settings: { edits: {}, files: {} } }];
  const { source: only, sources, sourceHydrator, destination, syncPolicy } = parsed.value.spec;
  const createsNamespace = syncPolicy?.syncOptions?.includes('CreateNamespace=true');
  const all = sources?.length ? sources : [only ?? sourceHydrator?.drySource ?? {}];
  // Skip a source with only a `ref`, which holds another source's Helm values, and one with no URL, which is a patch.
  return all
    .filter(({ ref, path, chart, repoURL }) => path || chart || (repoURL && !ref))
    .map(({ repoURL = '', path = '.', chart, plugin, kustomize: options = {}, directory = {} }) => ({
      ...about,
      source: repoURL.replace(/(?:\.git)?\/?$/, ''),
      path: chart || hasPlaceholder(path) ? undefined : path,
      isChart: !!chart,
      hasPlugin: !!plugin,
      settings: {
        cluster: clusterAt(destination?.name ?? destination?.server, cluster),
        namespace: options.namespace,
        defaultNamespace: destination?.namespace,
        edits: editsOf(options),
        ignoreMissingComponents: options.ignoreMissingComponents,
        files: directory,
        namespaceMetadata: createsNamespace ? syncPolicy?.managedNamespaceMetadata : undefined,
      },
    }));
}

/** `own` is the cluster that Argo CD runs in. */
function clusterAt(destination: string | undefined, own: string | undefined): string | undefined {
  if (!destination || hasPlaceholder(destination)) return own;
  return OWN_CLUSTER.test(destination) ? (own ?? 'in-cluster') : destination;
}

function editsOf(options: z.infer<typeof kustomize>): Record<string, unknown> {
  const { namePrefix, nameSuffix, patches, components, replicas, commonAnnotations, commonLabels: pairs } = options;
  const labels = pairs && [
    { pairs, includeSelectors: !options.labelWithoutSelector, includeTemplates: options.labelIncludeTemplates },
  ];
  return { namePrefix, nameSuffix, patches, components, replicas, commonAnnotations, labels };
}
