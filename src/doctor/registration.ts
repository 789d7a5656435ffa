import { readPausable } from '../installation/pause.ts';
import { isOurs, seesCreationOf, type Webhook } from '../installation/webhooks.ts';
import { fieldAt } from '../kube/template.ts';
import {
  ADMISSION_API,
  PLACEHOLDER_URL,
  POLICY_CONDITION,
  VALIDATION_POLICY,
  WARNING_POLICY,
} from '../manifests/names.ts';
import { pausedSince } from '../manifests/pause.ts';
import { VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, fail, ok, orOk, REAPPLY, STEPS, warn } from './outcome.ts';

const seesPods = (webhook: Webhook): boolean => seesCreationOf(webhook, '', 'pods');
const remove = ({ configuration }: Webhook): string => `kubectl delete mutatingwebhookconfiguration ${configuration}`;

export function checkConfiguration({ webhooks }: CheckContext<'webhooks'>): Findings {
  const [webhook, ...others] = webhooks.filter(isOurs).reverse();
  if (!webhook)
    return [
      fail(
        'no MutatingWebhookConfiguration of ours is registered',
        `deploy the stack, or install the chart: ${STEPS.webhook}`,
      ),
    ];
  const { configuration, clientConfig, reinvocationPolicy } = webhook;
  if (clientConfig.url === PLACEHOLDER_URL)
    return [fail(`${configuration} still has the placeholder URL`, 'run `vpa-webhook manifests` with --url')];
  if (!seesPods(webhook)) return [fail(`${configuration} has no rule for pods`, REAPPLY)];
  return [
    ok(`${configuration} calls ${clientConfig.url ? new URL(clientConfig.url).origin : 'a Service'}`),
    reinvocationPolicy !== 'IfNeeded' &&
      warn(
        'reinvocation is off, so a sidecar that is injected later is not counted against limits and quotas',
        'set reinvocationPolicy to IfNeeded',
      ),
    ...others.map((other) => warn(`${other.configuration} registers the webhook a second time`, remove(other))),
  ];
}

function isUpstream(webhook: Webhook): boolean {
  const namesVpas = webhook.rules?.some(({ resources }) => resources?.includes(VPA_PLURAL));
  return (
    !isOurs(webhook) &&
    (webhook.name === 'vpa.k8s.io' ||
      (!!namesVpas && seesCreationOf(webhook, VPA_GROUP, VPA_PLURAL) && seesPods(webhook)))
  );
}

export function checkUpstream({ webhooks }: CheckContext<'webhooks'>): Findings {
  const upstream = webhooks.filter(isUpstream);
  if (upstream.length === 0) return [ok("upstream's webhook is not registered")];
  return upstream.map((webhook) =>
    fail(
      `upstream's webhook is still registered, as ${webhook.configuration}`,
      `set admissionController.enabled=false, then ${remove(webhook)}`,
    ),
  );
}

export function checkOrder({ webhooks: all, webhook: ours }: CheckContext<'webhooks' | 'webhook'>): Findings {
  const later = all.slice(all.indexOf(ours) + 1).filter((webhook) => seesPods(webhook) && !isUpstream(webhook));
  if (later.length === 0) return [ok('no pod webhook runs after ours')];
  // A webhook that the policy's match condition skipped is not called again.
  const calledAgain =
    ours.reinvocationPolicy === 'IfNeeded' && !ours.matchConditions?.some(({ name }) => name === POLICY_CONDITION);
  const effect = calledAgain
    ? 'so each pod that it changes costs a second call'
    : 'so a sidecar that it adds is not sized, nor counted against limits and quotas';
  return later.map(({ configuration, name }) =>
    (calledAgain ? warn : fail)(
      `${configuration} (${name}) runs after ours, ${effect}`,
      `rename ${configuration} to sort before ${ours.configuration}`,
    ),
  );
}

export async function checkPause(context: CheckContext): Promise<CheckOutcome[]> {
  const objects = await readPausable(context);
  const since = objects.map(pausedSince).find(Boolean);
  if (!since) return [ok('nothing is paused')];
  const running = objects.filter((each) => !pausedSince(each)).map(({ metadata }) => metadata.name);
  if (running.length === 0) return [fail(`paused since ${since}, so no pod is sized`, 'run `vpa-webhook resume`')];
  const fix = 'run `vpa-webhook pause` or `vpa-webhook resume`';
  return [fail(`paused since ${since}, but not ${running.join(' or ')}`, fix)];
}

export async function checkValidation(context: CheckContext): Promise<CheckOutcome[]> {
  const get = (plural: string, name: string): Promise<unknown> =>
    context.api.get({ apiVersion: `${ADMISSION_API}/v1`, plural, name }, context.deadline);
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
    if (name === VALIDATION_POLICY && ![fieldAt(binding, 'spec.validationActions')].flat().includes('Deny'))
      return [fail(`the binding of ${name} does not deny`, install)];
    return fieldAt(policy, 'status.typeChecking.expressionWarnings.0')
      ? [warn(`${name} has type-check warnings: it names fields that this CRD lacks`, 'upgrade the VPA CRD to 1.7')]
      : [];
  });
  return orOk(findings, 'the validation policies are installed and bound');
}
