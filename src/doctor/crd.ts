import { servedKinds } from '../cluster/client/discovery.ts';
import { fieldAt } from '../kube/template.ts';
import { VPA_CRD } from '../manifests/selectable-field.ts';
import { POLICY_PREFIX, policyAnnotationsOf } from '../vpa/policy/annotations.ts';
import { UPDATE_MODES } from '../vpa/policy/keys.ts';
import { isVpa, VPA_API_VERSION, VPA_KIND } from '../vpa/vpa.ts';
import { type CheckContext, type CheckOutcome, fail, ok, STEPS, type Surveyed, someOf } from './outcome.ts';
import type { Probed } from './reach.ts';

const UPGRADE = "apply the CRDs of the recommender's release: a chart's upgrade does not change them";

export async function checkCrd({ api, deadline }: CheckContext): Promise<CheckOutcome[]> {
  const served = (await servedKinds(api, VPA_API_VERSION, deadline)).some(({ kind }) => kind === VPA_KIND);
  if (served) return [ok(`${VPA_KIND} is served at ${VPA_API_VERSION}`)];
  return [
    fail(
      `the CRD of ${VPA_KIND} is missing, or does not serve v1`,
      `install the recommender and the updater, whose chart brings it: ${STEPS.upstream}`,
    ),
  ];
}

/** A CRD from an older release than the components or the VPAs. */
export async function checkSchema(
  { api, deadline }: CheckContext,
  surveyed: Surveyed | undefined,
  probed: Probed | undefined,
): Promise<CheckOutcome[]> {
  const { apiVersion, metadata } = VPA_CRD;
  const crd = await api.get({ apiVersion, plural: 'customresourcedefinitions', name: metadata.name }, deadline);
  const version = [fieldAt(crd, 'spec.versions')].flat().find((each) => fieldAt(each, 'name') === 'v1');
  if (!version) return [];
  const known = fieldAt(
    version,
    'schema.openAPIV3Schema.properties.spec.properties.updatePolicy.properties.updateMode.enum',
  );
  const inUse = modesInUse(surveyed, probed);
  const unknown = UPDATE_MODES.filter((mode) => Array.isArray(known) && !known.includes(mode)).flatMap((mode) => {
    const users = inUse.filter((each) => each.mode === mode).map(({ user }) => user);
    const message = `the VPA CRD lacks updateMode ${mode}, so the API server refuses to create a VPA in that mode. It is used by ${someOf(users)}`;
    return users.length > 0 ? fail(message, UPGRADE) : [];
  });
  const noStatus = fail(
    'the VPA CRD lacks the status subresource, so the recommender cannot store a recommendation',
    UPGRADE,
  );
  return [...(fieldAt(version, 'subresources.status') ? [] : [noStatus]), ...unknown];
}

/** Those that VPAs have, and those that `auto-vpa` asks for. */
function modesInUse(surveyed: Surveyed | undefined, probed: Probed | undefined): { mode: unknown; user: string }[] {
  const objects = [
    ...(surveyed?.survey.reader.objects.filter((each) => isVpa(each) || each.kind === 'Namespace') ?? []),
    ...(surveyed?.workloads.map(({ object }) => object) ?? []),
  ];
  return [
    { mode: probed?.settings?.autoVpa, user: "the installation's auto-vpa" },
    ...objects.map((object) => {
      const name = [object.metadata.namespace, object.metadata.name].filter(Boolean).join('/');
      return isVpa(object)
        ? { mode: fieldAt(object, 'spec.updatePolicy.updateMode'), user: `VPA ${name}` }
        : {
            mode: policyAnnotationsOf(object).get(`${POLICY_PREFIX}auto-vpa`),
            user: `auto-vpa on ${object.kind} ${name}`,
          };
    }),
  ];
}
