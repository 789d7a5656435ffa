import { servedKinds } from '../cluster/client/discovery.ts';
import { ofTarget, VPAS } from '../cluster/readers/collections.ts';
import { failedWith } from '../errors.ts';
import { groupsOf } from '../kube/groups.ts';
import { fieldAt } from '../kube/template.ts';
import { VPA_CRD } from '../manifests/selectable-field.ts';
import { POLICY_PREFIX, policyAnnotationsOf } from '../vpa/policy/annotations.ts';
import { UPDATE_MODES } from '../vpa/policy/keys.ts';
import { isVpa, VPA_API_VERSION, VPA_KIND } from '../vpa/vpa.ts';
import { CHECKPOINTS, IF_DOWN, worksHere } from './components.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, describeObject, type Findings, fail, ok, STEPS, someOf, warn } from './outcome.ts';

const UPGRADE = "apply the CRDs of the recommender's release: a chart's upgrade does not change them";

export async function checkCrd({ api, deadline, upstream }: CheckContext): Promise<Findings> {
  const served = await servedKinds(api, VPA_API_VERSION, deadline);
  const lacksCheckpoints =
    upstream?.recommenders.some(worksHere) && !served.some(({ plural }) => plural === CHECKPOINTS);
  const waits = `the CRD of ${VPA_KIND}Checkpoint is missing, and the recommender waits for it, so ${IF_DOWN.recommender}`;
  if (served.some(({ kind }) => kind === VPA_KIND))
    return [ok(`${VPA_KIND} is served at ${VPA_API_VERSION}`), lacksCheckpoints && fail(waits, UPGRADE)];
  return [
    fail(
      `the CRD of ${VPA_KIND} is missing, or does not serve v1`,
      `install the recommender and the updater, whose chart brings it: ${STEPS.upstream}`,
    ),
  ];
}

/** Finds a VPA CRD that is too old for the recommender, or for the update modes in use. */
export async function checkSchema(context: CheckContext): Promise<Findings> {
  const { api, deadline } = context;
  const { apiVersion, metadata } = VPA_CRD;
  const crd = await api.get({ apiVersion, plural: 'customresourcedefinitions', name: metadata.name }, deadline);
  const version = [fieldAt(crd, 'spec.versions')].flat().find((each) => fieldAt(each, 'name') === 'v1');
  if (!version) return [];
  const known = fieldAt(
    version,
    'schema.openAPIV3Schema.properties.spec.properties.updatePolicy.properties.updateMode.enum',
  );
  const inUse = modesInUse(context);
  const unknown = UPDATE_MODES.filter((mode) => Array.isArray(known) && !known.includes(mode)).flatMap((mode) => {
    const users = inUse.filter((each) => each.mode === mode).map(({ user }) => user);
    const message = `the VPA CRD lacks updateMode ${mode}, so the API server refuses to create a VPA in that mode. It is used by ${someOf(users)}`;
    return users.length > 0 ? fail(message, UPGRADE) : [];
  });
  const noStatus = fail(
    'the VPA CRD lacks the status subresource, so the recommender cannot store a recommendation',
    UPGRADE,
  );
  return [!fieldAt(version, 'subresources.status') && noStatus, ...unknown];
}

/** The update modes that VPAs have, and those that `auto-vpa` asks for. */
function modesInUse({ survey, workloads = [], probed }: CheckContext): { mode: unknown; user: string }[] {
  const objects = survey?.reader.objects ?? [];
  const holders = [...objects.filter(({ kind }) => kind === 'Namespace'), ...workloads.map(({ object }) => object)];
  return [
    { mode: probed?.settings?.autoVpa, user: "the installation's auto-vpa" },
    ...objects
      .filter(isVpa)
      .map((vpa) => ({ mode: fieldAt(vpa, 'spec.updatePolicy.updateMode'), user: describeObject(vpa) })),
    ...holders.map((each) => ({
      mode: policyAnnotationsOf(each).get(`${POLICY_PREFIX}auto-vpa`),
      user: `auto-vpa on ${describeObject(each)}`,
    })),
  ];
}

/** With this many VPAs in a namespace, listing them is about twenty times the size of the other reads for a pod. */
const MANY_VPAS = 100;

const ADD_THE_FIELD = `set selectableField on the stack, or run \`kubectl patch crd ${VPA_CRD.metadata.name} --type=json -p "$(vpa-webhook manifests crd-selectable-field)"\`; a chart's upgrade can drop the field again`;

/** Advises the CRD's selectable field if admitting a pod would have to list a namespace's many VPAs. */
export async function checkCrowding({ api, deadline, survey }: CheckContext<'survey'>): Promise<CheckOutcome[]> {
  const crowded = groupsOf(survey.reader.objects.filter(isVpa), ({ metadata }) => metadata.namespace)
    .map((vpas) => [vpas[0].metadata.namespace ?? '', vpas.length] as const)
    .filter(([namespace, vpas]) => vpas >= MANY_VPAS && !survey.ignores(namespace))
    .sort(([, a], [, b]) => b - a);
  const [namespace] = crowded[0] ?? [];
  if (!namespace) return [ok(`no namespace has ${MANY_VPAS} VPAs or more`)];

  try {
    await api.list({ ...VPAS, namespace }, deadline, () => {}, { ...ofTarget('any'), cached: true });
    return [ok("the VPA CRD has the selectable field, so a pod's VPAs are read without their neighbours")];
  } catch (error) {
    if (!failedWith(error, 'refused')) throw error;
    const named = someOf(crowded.map(([each, vpas]) => `${each} (${vpas})`));
    return [warn(`a pod that misses the cache waits for all the VPAs of ${named}`, ADD_THE_FIELD)];
  }
}
