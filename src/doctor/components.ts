import type { Component, Role } from '../installation/component.ts';
import { whyNoMetrics } from '../installation/metrics-api.ts';
import type { Manifest } from '../kube/manifest.ts';
import { fieldAt } from '../kube/template.ts';
import { isTrue, serves, updaterSettingsOf } from '../survey/updater.ts';
import { isVpa, type Vpa } from '../vpa/vpa.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, fail, note, ok, STEPS, someOf, warn } from './outcome.ts';

/** What follows when a component does not work. */
export const WITHOUT = {
  recommender: 'no recommendation is made or kept up to date',
  updater: 'running pods keep their sizes',
} as const;

export const titleOf = ({ role, namespace, name }: Component): string => `the ${role} ${namespace}/${name}`;

/** The flags that decide which VPAs a component has, and whether it needs a Lease. */
const DECISIVE_FLAG = /^(?:leader-elect(?:-resource-name(?:space)?)?|recommender-name|.*vpa-object-namespaces?)$/;

/** Why a component's leader, rivals, permissions and VPAs cannot be checked. */
function whyUnchecked({ flags }: Component): string | undefined {
  if (flags.get('kubeconfig')) return 'it has a --kubeconfig, and may work on another cluster';
  const [hidden] = [...flags].find(([name, value]) => DECISIVE_FLAG.test(name) && value.includes('$')) ?? [];
  return hidden && `its --${hidden} comes from a variable that its manifest does not give`;
}

export const worksHere = (component: Component): boolean => component.readyReplicas > 0 && !whyUnchecked(component);

/** As kubectl takes it. */
export const argumentsFor = ({ namespace, kind, name }: Component): string =>
  `-n ${namespace} ${kind.toLowerCase()}/${name}`;

/** Equal for components that have exactly the same VPAs. */
export function scopeKeyOf(component: Component): string {
  const { role, flags } = component;
  const ignored = flags.get('ignored-vpa-object-namespaces')?.split(',').sort();
  return [role, recommenderNameOf(component), flags.get('vpa-object-namespace'), ignored].join('/');
}

export const recommenderNameOf = ({ flags }: Component): string => flags.get('recommender-name') || 'default';

export const recommenderOf = (vpa: Manifest): unknown => fieldAt(vpa, 'spec.recommenders.0.name') ?? 'default';

export const CHECKPOINTS = 'verticalpodautoscalercheckpoints';

export function boosts({ startupBoost, policies }: Vpa): boolean {
  return !!startupBoost?.cpu || policies.some((policy) => policy.startupBoost?.cpu);
}

/** A component that is not found only warns: a provider may run it where it cannot be seen. */
export function checkRunning(role: Role, components: readonly Component[]): Findings {
  if (components.length === 0)
    return [warn(`no Deployment runs the ${role}, so ${WITHOUT[role]}`, `install it: ${STEPS.upstream}`)];
  return components.flatMap((component) => {
    const [title, target, unchecked] = [titleOf(component), argumentsFor(component), whyUnchecked(component)];
    if (component.readyReplicas > 0)
      return [
        ok(`${title} is running`),
        unchecked && note(`the leader and the permissions of ${title} are not checked: ${unchecked}`),
      ];
    const other = components.find((each) => worksHere(each) && scopeKeyOf(each) === scopeKeyOf(component));
    const effect = other ? `and ${other.namespace}/${other.name} does its work` : `so ${WITHOUT[role]}`;
    if (component.replicas > 0)
      return (other ? warn : fail)(`${title} has no ready pod, ${effect}`, `kubectl logs ${target}`);
    const stopped = `${title} is not running: it is scaled to 0, ${effect}`;
    return other ? note(stopped) : warn(stopped, `kubectl scale ${target} --replicas=1`);
  });
}

function warnOf(
  vpas: readonly { namespace?: string; name: string }[],
  harm: string,
  fix: string,
): CheckOutcome | false {
  return vpas.length > 0 && warn(`${harm}: ${someOf(vpas.map(({ namespace, name }) => `${namespace}/${name}`))}`, fix);
}

/** VPAs that the running recommenders' flags leave out. */
export function checkRecommended({ upstream, survey }: CheckContext<'upstream'>): Findings {
  const recommenders = upstream.recommenders.filter(worksHere);
  if (!survey || recommenders.length === 0) return [];
  const isLeftOut = (vpa: Manifest): boolean => {
    const [wanted, namespace] = [recommenderOf(vpa), vpa.metadata.namespace ?? ''];
    const named = recommenders.filter((each) => recommenderNameOf(each) === wanted);
    // A recommender of another name may be one that is not upstream's, and so cannot be recognised.
    return (wanted === 'default' || named.length > 0) && !named.some((each) => serves(each, namespace));
  };
  const leftOut = survey.reader.objects.filter(isVpa).filter(isLeftOut);
  return [
    warnOf(
      leftOut.map(({ metadata }) => metadata),
      `the recommender's flags leave these VPAs out, so ${WITHOUT.recommender}`,
      'change its --recommender-name, --vpa-object-namespace or --ignored-vpa-object-namespaces',
    ),
  ];
}

/** VPAs that ask for something which the running updaters' flags rule out. */
export function checkCoverage({ upstream, survey, workloads = [] }: CheckContext<'upstream'>): Findings {
  const updaters = upstream.updaters.filter(worksHere);
  if (!survey || updaters.length === 0) return [];
  const vpas = workloads.flatMap(({ namespace, vpa }) => {
    const updater = updaters.find((each) => serves(each, namespace));
    return vpa ? { ...vpa, namespace, updater: updater && updaterSettingsOf(updater) } : [];
  });
  const webhookBoosts = survey.options.gates.has('CPUStartupBoost');
  return [
    warnOf(
      vpas.filter(({ mode, updater }) => !updater && mode !== 'Initial'),
      "the updater's flags keep it out of the namespaces of these VPAs, so their running pods keep their sizes",
      'change its --vpa-object-namespace or --ignored-vpa-object-namespaces, or set their updateMode to Initial',
    ),
    warnOf(
      vpas.filter(({ mode, updater }) => mode === 'InPlace' && updater?.knowsInPlace === false),
      'the updater lacks the feature gate InPlace, so it ignores these VPAs',
      'give the updater --feature-gates=InPlace=true',
    ),
    warnOf(
      vpas.filter((vpa) => webhookBoosts && boosts(vpa) && vpa.updater?.endsBoosts === false),
      'the updater lacks the feature gate CPUStartupBoost, so it never ends the boosts of these VPAs',
      'give the updater --feature-gates=CPUStartupBoost=true',
    ),
  ];
}

/** A missing metrics API fails only if a recommender is known to need it. */
export async function checkMetrics({ api, deadline, upstream }: CheckContext): Promise<Findings> {
  const recommenders = upstream?.recommenders.filter(({ replicas }) => replicas > 0) ?? [];
  const needIt = recommenders.filter(({ flags }) => !isTrue(flags.get('use-external-metrics')));
  if (recommenders.length > 0 && needIt.length === 0) return [ok('the recommender uses external metrics')];
  const why = await whyNoMetrics(api, deadline);
  if (!why) return [ok('the metrics API answers')];
  const report = needIt.length > 0 ? fail : warn;
  return [report(`${why}, so the recommender sees no usage`, `install metrics-server, or fix it: ${STEPS.metrics}`)];
}
