import type { Manifest } from '../../kube/manifest.ts';
import type { Pod } from '../../kube/pod.ts';

import { POLICY_PREFIX } from '../../vpa/policy/annotations.ts';
import { POLICIES_PATH } from '../../vpa/validation/validate.ts';
import { recommendationFor, type Vpa } from '../../vpa/vpa.ts';
import type { Fixable } from '../finding.ts';
import { isTypo } from './near-match.ts';

/** Well-known injectors: the containers that each adds, and the label or annotation that asks for them. */
const INJECTORS = [
  { adds: ['istio-proxy'], key: /^(?:sidecar\.istio\.io\/inject|istio-injection|istio\.io\/rev)$/ },
  { adds: ['linkerd-proxy'], key: /^linkerd\.io\/inject$/ },
  { adds: ['vault-agent'], key: /^vault\.hashicorp\.com\/agent-inject$/ },
  { adds: ['consul-dataplane', 'envoy-sidecar'], key: /^consul\.hashicorp\.com\/connect-inject$/ },
  { adds: ['daprd'], key: /^dapr\.io\/enabled$/ },
  { adds: ['kuma-sidecar'], key: /^kuma\.io\/sidecar-injection$/ },
  { adds: ['otc-container'], key: /^sidecar\.opentelemetry\.io\/inject$/ },
  { adds: ['envoy', 'xray-daemon'], key: /^appmesh\.k8s\.aws\/sidecarInjectorWebhook$/ },
];
const OF_A_KNOWN_INJECTOR = /istio|linkerd|hashicorp|kuma\.io|opentelemetry|appmesh/;
const DECLINED = /^(?:false|disabled|no|off)$/i;

type Marks = readonly (readonly [key: string, value: unknown])[];

/** The VPA's container policies and per-container annotations that name a container which the pod lacks. */
export function policiesForNoContainer(vpa: Vpa, pod: Pod, namespace: Manifest | undefined): Fixable[] {
  const named = [
    ...vpa.policies.map(({ containerName }, index) => ({
      name: containerName,
      field: `${POLICIES_PATH}[${index}].containerName`,
    })),
    ...[...vpa.annotations.keys()].map((key) => ({
      name: /^(?:cpu|memory)-(?:limit|request)\.(.+)$/.exec(key.slice(POLICY_PREFIX.length))?.[1],
      field: `metadata.annotations[${key}]`,
    })),
  ];
  const marks = marksOf(pod, namespace);
  return named.flatMap(({ name, field }) => {
    const finding = name && name !== '*' && judge(name, vpa, pod, marks);
    return finding ? [{ ...finding, field }] : [];
  });
}

/** The labels and annotations of a pod and its Namespace. The pod's come first, because they take precedence. */
function marksOf(pod: Pod, namespace: Manifest | undefined): Marks {
  const { labels, annotations } = namespace?.metadata ?? {};
  return [...pod.labels, ...(pod.annotations ?? []), ...Object.entries({ ...labels, ...annotations })];
}

/** Is there any sign that a webhook adds a container of that name to the pod? */
export function mayBeInjected(name: string, pod: Pod, namespace: Manifest | undefined): boolean {
  return INJECTORS.some(({ adds }) => adds.includes(name)) || marksOf(pod, namespace).some(asksAnotherInjector);
}

function judge(name: string, vpa: Vpa, { containers, initContainers }: Pod, marks: Marks): Fixable | undefined {
  const names = containers.map((container) => container.name);
  if (names.includes(name)) return undefined;
  const policy = `the policy of VPA ${vpa.name} for container ${name}`;
  const init = initContainers.find((container) => container.name === name);
  if (init) {
    const what = init.sidecar ? 'a native sidecar, which is an init container' : 'an init container';
    const fix = 'set its resources in the template or, if it is injected, in the settings of its injector';
    return { code: 'init-container', message: `${policy} does nothing: it is ${what}, and those are not sized`, fix };
  }
  // The recommender has seen such a container run.
  if (recommendationFor(vpa, name)) return undefined;

  const injector = INJECTORS.find(({ adds }) => adds.includes(name));
  const mark = injector && marks.find(([key]) => injector.key.test(key));
  if (mark && !DECLINED.test(String(mark[1]))) return undefined;
  const message = `${policy} matches none of ${names.join(', ')}`;
  if (injector && !mark) {
    const fix = 'that is right if its Namespace or the mesh has it injected, which nothing that was read shows';
    return { code: 'injection-unconfirmed', message, fix };
  }
  if (mark) return { code: 'no-such-container', message, fix: `remove it: ${mark[0]} turns that sidecar off` };

  const meant = [...names, ...INJECTORS.flatMap(({ adds }) => adds)].find((each) => isTypo(name, each));
  if (!meant && marks.some(asksAnotherInjector)) return undefined;
  return { code: 'no-such-container', message, fix: `check its spelling${meant ? `: it may mean ${meant}` : ''}` };
}

function asksAnotherInjector([key, value]: Marks[number]): boolean {
  return /inject|sidecar/i.test(key) && !OF_A_KNOWN_INJECTOR.test(key) && !DECLINED.test(String(value));
}
