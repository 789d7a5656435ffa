import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { applyPatch } from 'rfc6902';
import { createAdmit } from '../../admission/admit.ts';
import { createApp } from '../../http/app.ts';
import { drain, listen } from '../../http/server.ts';
import { digestOf } from '../../http/token.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { groupOf } from '../../kube/names.ts';
import { parsePod } from '../../kube/pod.ts';
import { RESOURCES, type Resource, readable, SIDES, type Size } from '../../kube/resources.ts';
import { formatDuration } from '../../kube/time.ts';
import { inPackage } from '../../package-root.ts';
import { openFiles } from '../../survey/open/files.ts';
import { asReceived } from '../../survey/predict.ts';
import type { Source } from '../../survey/source.ts';
import { survey } from '../../survey/survey.ts';
import { withPolicyAnnotations } from '../../survey/what-if.ts';
import { readWorkloads, type Workload } from '../../survey/workload.ts';
import { describeCause, describeEffect, endOf } from '../../vpa/fallback/bound.ts';
import { BOUNDS_ANNOTATION, formatBoundsRecord } from '../../vpa/fallback/bounds-record.ts';
import { columns, paint, print } from '../terminal.ts';

interface Response {
  readonly allowed: boolean;
  readonly patch?: string;
  readonly warnings?: readonly string[];
  readonly status?: { readonly details: { readonly causes: readonly { field: string; message: string }[] } };
}

async function examples(name: string): Promise<Source> {
  const [source] = await openFiles({ paths: [inPackage('examples', name)], options: { gates: new Set() } });
  if (!source) throw new Error(`examples/${name} is empty`);
  return source;
}

/** Acts as the API server: sends AdmissionReviews to the real webhook, which reads examples/ as its cluster. */
export async function runDemo(): Promise<void> {
  print(['The webhook listens on 127.0.0.1, and its cluster is the manifests in examples/.']);
  const store = await examples('store');
  for (const workload of await readWorkloads(await survey(store)))
    print(['', paint('bold', `A pod of ${workload.name}`), ...(await showNextPod(workload, store))]);

  const failing = await examples('fallback.yaml');
  for (const workload of await readWorkloads(await survey(failing))) print(await fallbackOf(workload, failing));

  for (const vpa of (await examples('invalid-vpa.yaml')).reader.objects) {
    const { allowed, status } = await review(vpa, store);
    const causes = (status?.details.causes ?? []).map(({ field, message }) => `  ${field}: ${message}`);
    print(['', paint('bold', `VPA ${vpa.metadata.name} is ${allowed ? 'allowed' : 'refused'}`), ...causes]);
  }
}

/** Finds the bounds as the heartbeat does, writes them on the VPA, and asks the webhook for the pod's replacement. */
async function fallbackOf(workload: Workload, source: Source): Promise<string[]> {
  const bounds = workload.failures.flatMap((failure) => failure.bounds);
  const recorded = withPolicyAnnotations(source, { [BOUNDS_ANNOTATION]: formatBoundsRecord(bounds) });
  return [
    '',
    paint('bold', `A size of ${workload.name} fails, and is undone`),
    ...bounds.flatMap((bound) => [
      `  failure: ${describeCause(bound)}`,
      `  bound:   ${describeEffect(bound)} for ${formatDuration(endOf(bound) - bound.since)}`,
    ]),
    '  The pod is evicted. Its replacement:',
    ...(await showNextPod(workload, recorded)),
  ];
}

async function showNextPod({ template }: Workload, source: Source): Promise<string[]> {
  const pod = template && structuredClone(asReceived(template, source));
  return pod ? beforeAndAfter(pod, await review(pod, source)) : [];
}

async function review(object: Manifest, { reader, options }: Source): Promise<Response> {
  const token = randomUUID();
  const observer = { admitted: () => {}, refused: () => {}, crashed: console.error };
  const app = createApp({ admit: createAdmit(reader, options), digests: [digestOf(token)], observer });
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  const port = await listen(server, { host: '127.0.0.1', port: 0, hostSetting: 'demo', portSetting: 'demo' });
  const { name, namespace } = object.metadata;
  const resource = { group: groupOf(object.apiVersion), resource: `${object.kind.toLowerCase()}s` };
  const request = { uid: randomUUID(), operation: 'CREATE', resource, name, namespace, object };
  const body = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
  try {
    const headers = { 'content-type': 'application/json' };
    const answer = await fetch(`http://127.0.0.1:${port}/${token}`, { method: 'POST', headers, body });
    return ((await answer.json()) as { response: Response }).response;
  } finally {
    await drain(server);
  }
}

function beforeAndAfter(pod: Manifest, { patch, warnings = [] }: Response): string[] {
  const before = parsePod(pod).containers;
  if (patch) applyPatch(pod, JSON.parse(Buffer.from(patch, 'base64').toString()));
  const after = parsePod(pod).containers;
  const cell = (resource: Resource, size: Size = {}): string =>
    SIDES.map((side) => (size[side] ? readable(size[side], resource) : '-')).join(' / ');
  const rows = before.flatMap(({ name, sizes }, index) =>
    RESOURCES.map((each) => [`  ${name}`, each, cell(each, sizes[each]), cell(each, after[index]?.sizes[each])]),
  );
  return [
    ...columns([['  request / limit', '', 'before', 'after'], ...rows]),
    ...warnings.map((text) => `  ${paint('yellow', text)}`),
  ];
}
