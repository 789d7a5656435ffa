import type { Component, Role } from '../installation/component.ts';
import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { fieldAt } from '../kube/template.ts';
import { recommenderNameOf, recommenderOf } from '../survey/recommender.ts';
import { serves, updaterSettingsOf } from '../survey/updater.ts';
import { asksForBoost } from '../vpa/upstream/boost.ts';
import { isVpa } from '../vpa/vpa.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, fail, note, ok, STEPS, someOf, warn } from './outcome.ts';

/** What follows when a component does not work. */
export const IF_DOWN = {
  recommender: 'no recommendation is made or kept up to date',
  updater: 'running pods keep their sizes',
} as const;

export const titleOf = ({ role, namespace, name }: Component): string => `the ${role} ${namespace}/${name}`;

/** The flags that decide which VPAs a component handles, and whether it needs a Lease. */
const DECISIVE_FLAG = /^(?:leader-elect(?:-resource-name(?:space)?)?|recommender-name|.*vpa-object-namespaces?)$/;

/** Why a component's leader, duplicates, permissions and VPAs cannot be checked. Undefined if they can. */
function whyUnchecked({ flags }: Component): string | undefined {
  if (flags.get('kubeconfig')) return 'it has a --kubeconfig, and may work on another cluster';
  const [hidden] = [...flags].find(([name, value]) => DECISIVE_FLAG.test(name) && value.includes('$')) ?? [];
  return hidden && `its --${hidden} comes from a variable that its manifest does not give`;
}

export const worksHere = (component: Component): boolean => component.readyReplicas > 0 && !whyUnchecked(component);

/** The kubectl arguments that name a component, such as `-n kube-system deployment/vpa-updater`. */
export const argumentsFor = ({ namespace, kind, name }: Component): string =>
  `-n ${namespace} ${kind.toLowerCase()}/${name}`;

/** A key that is equal for components that handle exactly the same VPAs. */
export function scopeKeyOf(component: Component): string {
  const { role, flags } = component;
  const ignored = flags.get('ignored-vpa-object-namespaces')?.split(',').sort();
  return [role, recommenderNameOf(component), flags.get('vpa-object-namespace'), ignored].join('/');
}

export const CHECKPOINTS = 'verticalpodautoscalercheckpoints';

/** Every VPA is `Off` or `Initial`, with no boost to end. */
function needsNoUpdater({ survey }: CheckContext): boolean {
  const vpas = survey?.reader.objects.filter(isVpa) ?? [];
  const isPassive = (vpa: Manifest): boolean =>
    /^(?:Off|Initial)$/.test(String(fieldAt(vpa, 'spec.updatePolicy.updateMode'))) &&
    !JSON.stringify(fieldAt(vpa, 'spec')).includes('"startupBoost"');
  return vpas.length > 0 && vpas.every(isPassive);
}

/** A missing component is only a warning, because a cloud provider may run it where it cannot be seen. */
export function checkRunning(context: CheckContext<'upstream'>, role: Role): Findings {
  const components = context.upstream[`${role}s`];
  if (role === 'updater' && components.every(({ replicas }) => replicas === 0) && needsNoUpdater(context))
    return [note('no updater runs, and none is needed while every VPA is Off or Initial')];
  if (components.length === 0)
    return [warn(`no Deployment runs the ${role}, so ${IF_DOWN[role]}`, `install it: ${STEPS.upstream}`)];
  return components.flatMap((component) => {
    const [title, target, unchecked] = [titleOf(component), argumentsFor(component), whyUnchecked(component)];
    if (component.readyReplicas > 0)
      return [
        ok(`${title} is running`),
        unchecked && note(`the leader and the permissions of ${title} are not checked: ${unchecked}`),
      ];
    const other = components.find((each) => worksHere(each) && scopeKeyOf(each) === scopeKeyOf(component));
    const effect = other ? `and ${other.namespace}/${other.name} does its work` : `so ${IF_DOWN[role]}`;
    if (component.replicas > 0)
      return (other ? warn : fail)(
        `${title} has no ready pod, ${effect}`,
        `kubectl logs ${target}; if no pod has started, kubectl events -n ${component.namespace}`,
      );
    const stopped = `${title} is not running: it is scaled to 0, ${effect}`;
    return other ? note(stopped) : warn(stopped, `kubectl scale ${target} --replicas=1`);
  });
}

function reportOn(
  vpas: readonly { namespace?: string; name: string }[],
  harm: string,
  fix: string,
  report = warn,
): CheckOutcome | false {
  return (
    vpas.length > 0 && report(`${harm}: ${someOf(vpas.map(({ namespace, name }) => `${namespace}/${name}`))}`, fix)
  );
}

const SCOPE_FLAGS = '--vpa-object-namespace (which takes only one) or --ignored-vpa-object-namespaces';

/** Finds VPAs that no recommender handles. Their status keeps the last recommendation, with no sign that it is old. */
export function checkRecommended({ upstream: { recommenders }, survey }: CheckContext<'upstream'>): Findings {
  if (!survey || !recommenders.some(worksHere)) return [];
  const { objects } = survey.reader;
  const vpas = objects.filter(isVpa);
  const namedBy = (vpa: Manifest): Component[] =>
    recommenders.filter((each) => recommenderNameOf(each) === recommenderOf(vpa) || hasHiddenName(each));
  const isUnknown = (vpa: Manifest): boolean => recommenderOf(vpa) !== 'default' && namedBy(vpa).length === 0;
  const isLeftOut = (vpa: Manifest): boolean =>
    !isUnknown(vpa) && !namedBy(vpa).some((each) => whyUnchecked(each) || serves(each, vpa.metadata.namespace ?? ''));
  const leftOut = vpas.filter(isLeftOut);
  // A recommender that is not upstream's cannot be recognised, but its Deployment's name may hint at it.
  const others = objects
    .filter(({ kind, metadata }) => kind === 'Deployment' && !recommenders.some(({ name }) => name === metadata.name))
    .map(({ metadata }) => metadata.name);
  const unknown = groupsOf(vpas.filter(isUnknown), recommenderOf).map((group) => {
    const wanted = recommenderOf(group[0]);
    const hint = others.find((name) => name.includes(wanted));
    if (hint) return note(`the recommender named ${wanted} is not checked: it may be the Deployment ${hint}`);
    return reportOn(
      group.map(({ metadata }) => metadata),
      `no recommender named ${wanted} was found, so for these VPAs ${IF_DOWN.recommender}`,
      `run one with --recommender-name=${wanted}, or remove their spec.recommenders`,
    );
  });
  return [
    reportOn(
      leftOut.map(({ metadata }) => metadata),
      `the recommender's flags leave these VPAs out, so ${IF_DOWN.recommender}`,
      `change its --recommender-name, ${SCOPE_FLAGS}`,
      leftOut.length === vpas.length ? fail : warn,
    ),
    ...unknown,
  ];
}

const hasHiddenName = (recommender: Component): boolean => recommenderNameOf(recommender).includes('$');

/** Finds VPAs that need a namespace or a feature gate which the running updaters' flags exclude. */
export function checkCoverage({ upstream, survey, workloads = [] }: CheckContext<'upstream'>): Findings {
  const updaters = upstream.updaters.filter(worksHere);
  if (!survey || updaters.length === 0) return [];
  const vpas = workloads.flatMap(({ namespace, vpa }) => {
    const updater = updaters.find((each) => serves(each, namespace));
    return vpa ? { ...vpa, namespace, updater: updater && updaterSettingsOf(updater) } : [];
  });
  const webhookBoosts = survey.options.gates.has('CPUStartupBoost');
  return [
    reportOn(
      vpas.filter(({ mode, updater }) => !updater && mode !== 'Initial'),
      "the updater's flags keep it out of the namespaces of these VPAs, so their running pods keep their sizes",
      `change its ${SCOPE_FLAGS}; or set their updateMode to Initial`,
      vpas.some(({ updater }) => updater) ? warn : fail,
    ),
    reportOn(
      vpas.filter(({ mode, updater }) => mode === 'InPlace' && updater?.knowsInPlace === false),
      'the updater lacks the feature gate InPlace, so it ignores these VPAs',
      'give the updater --feature-gates=InPlace=true',
    ),
    reportOn(
      vpas.filter((vpa) => webhookBoosts && asksForBoost(vpa) && vpa.updater?.endsBoosts === false),
      'the updater lacks the feature gate CPUStartupBoost, so it never ends the boosts of these VPAs',
      'give the updater --feature-gates=CPUStartupBoost=true',
    ),
  ];
}
