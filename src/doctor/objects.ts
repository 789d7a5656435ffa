import * as z from 'zod/mini';
import { servedKinds } from '../cluster/discovery.ts';
import { mutationBinding } from '../cluster/mutation-version.ts';
import { listObjects, listRules, snapshotReader } from '../cluster/snapshot.ts';
import { sizesNamespace } from '../cluster/webhooks.ts';
import { diagnoseAll } from '../explain/diagnose.ts';
import { BUILT_IN_OWNERS } from '../kube/owner.ts';
import { check } from '../kube/schema.ts';
import { ADMISSION_API, MUTATION_POLICY, VALIDATION_POLICY, WARNING_POLICY } from '../manifests/names.ts';
import { toCpu } from '../settings.ts';
import { planAnswers } from '../sync/plan.ts';
import { sizeOf, stillRight, storedTables } from '../sync/sync.ts';
import { parseGates } from '../vpa/gates.ts';
import { isVpa, VPA_API_VERSION, VPA_KIND } from '../vpa/vpa.ts';
import { type Clinic, type Finding, fail, ok, warn } from './finding.ts';

export async function checkCrd({ api, deadline }: Clinic): Promise<Finding[]> {
  const served = (await servedKinds(api, VPA_API_VERSION, deadline)).some(({ kind }) => kind === VPA_KIND);
  if (served) return [ok(`${VPA_KIND} is served at ${VPA_API_VERSION}`)];
  return [
    fail(
      `the CRD of ${VPA_KIND} is missing, or does not serve v1`,
      "install upstream's recommender and updater, whose chart brings it",
    ),
  ];
}

export async function checkVpas(clinic: Clinic): Promise<Finding[]> {
  const { api, deadline } = clinic;
  // ReplicaSets and Jobs are many, and are read one by one if a VPA needs them.
  const usual = BUILT_IN_OWNERS.filter(({ kind }) => kind !== 'ReplicaSet' && kind !== 'Job');
  const lists = await Promise.all([
    listRules(api, undefined, deadline),
    ...usual.map((kind) => listObjects(api, kind, undefined, deadline)),
  ]);
  const reader = snapshotReader(api, lists.flat());
  const vpas = reader.objects.filter(isVpa);
  const webhook = await clinic.webhook();
  const unselected = new Set(
    vpas.map(({ metadata }) => metadata.namespace ?? '').filter((each) => webhook && !sizesNamespace(webhook, each)),
  );
  const findings = [
    ...(await diagnoseAll(reader, undefined, deadline)).map(({ namespace, message, fix }) =>
      fail(`in ${namespace}, ${message}`, fix),
    ),
    ...[...unselected].map((namespace) =>
      warn(
        `namespace ${namespace} has VPAs, but the webhook does not select it`,
        'select it, or set their updateMode to Off',
      ),
    ),
  ];
  return findings.length > 0 ? findings : [ok(`each VPA has a target and a recommendation (${vpas.length} checked)`)];
}

const typeWarnings = z.object({
  status: z.object({ typeChecking: z.object({ expressionWarnings: z.array(z.unknown()).check(z.minLength(1)) }) }),
});
const denying = z.object({
  spec: z.object({ validationActions: z.array(z.string()).check(z.refine((all) => all.includes('Deny'))) }),
});

export async function checkPolicies(clinic: Clinic): Promise<Finding[]> {
  const get = (plural: string, name: string): Promise<unknown> =>
    clinic.api.get({ apiVersion: `${ADMISSION_API}/v1`, plural, name }, clinic.deadline);
  const install = 'apply the output of `vpa-webhook manifests validation-policy`';
  const pairs = await Promise.all(
    [VALIDATION_POLICY, WARNING_POLICY].map(async (name) => ({
      name,
      policy: await get('validatingadmissionpolicies', name),
      binding: await get('validatingadmissionpolicybindings', name),
    })),
  );
  if (pairs.every(({ policy, binding }) => !policy && !binding)) {
    return [
      warn('the validation policies are not installed, so an invalid VPA gets in while the webhook is down', install),
    ];
  }
  const findings = pairs.flatMap(({ name, policy, binding }) => {
    if (!policy) return [fail(`ValidatingAdmissionPolicy ${name} is missing`, install)];
    if (!binding) return [fail(`ValidatingAdmissionPolicy ${name} has no binding, so it does nothing`, install)];
    if (name === VALIDATION_POLICY && 'faults' in check(denying, binding))
      return [fail(`the binding of ${name} does not deny`, install)];
    return 'value' in check(typeWarnings, policy)
      ? [warn(`${name} has type-check warnings: it names fields that this CRD lacks`, 'upgrade the VPA CRD to 1.7')]
      : [];
  });
  return findings.length > 0 ? findings : [ok('the validation policies are installed and bound')];
}

export async function checkAnswers({ api, deadline }: Clinic): Promise<Finding[]> {
  if (!(await mutationBinding(api, deadline))) return [ok('the mutation policy is not in use')];
  const stored = await storedTables(api, undefined, deadline);
  const { featureGates = '', maxAllowedCpuBoost } = [...stored.values()][0]?.settings ?? {};
  const settings = {
    gates: parseGates(featureGates),
    maxCpuBoost: maxAllowedCpuBoost ? toCpu(maxAllowedCpuBoost) : undefined,
    namespaces: {},
  };
  const { tables } = await planAnswers(api, settings, deadline);

  const fix = `read the log of sync; to stop the policy now, kubectl delete mutatingadmissionpolicybinding ${MUTATION_POLICY}`;
  const findings = [...stored].flatMap(([namespace, { answers = {} }]) => {
    const right = stillRight(answers, tables.get(namespace));
    const stale = Object.keys(answers)
      .filter((key) => !(key in right))
      .map((key) => key.split('/').slice(-2).join('/'));
    const listed = stale.slice(0, 5).join(', ') + (stale.length > 5 ? ` and ${stale.length - 5} more` : '');
    return stale.length > 0
      ? [fail(`in ${namespace}, the answers for ${listed} are out of date`, `if that lasts a minute, ${fix}`)]
      : [];
  });
  const count = [...stored.values()].reduce((sum, { answers }) => sum + sizeOf(answers), 0);
  if (count === 0 && tables.size > 0)
    return [warn('the mutation policy has no answers, so every pod goes to the webhook', 'run `vpa-webhook sync`')];
  return findings.length > 0 ? findings : [ok(`the mutation policy's answers are up to date (${count} checked)`)];
}
