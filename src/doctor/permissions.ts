import type { V1PolicyRule } from '@kubernetes/client-node';
import { installedSettings } from '../installation/webhooks.ts';
import { ADMISSION_GROUP, HEARTBEAT_GROUP, WEBHOOK_CONFIGURATION } from '../manifests/names.ts';
import {
  ADMISSION_RULES,
  ENROL_RULES,
  FALLBACK_RULES,
  LEASE_RULES,
  POD_RULES,
  RENEWAL_RULES,
} from '../manifests/rbac.ts';
import { VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';
import { describePermissions, type Permission, permissionsIn, selectPermissions } from './access.ts';
import type { CheckContext } from './facts.ts';
import { findLeaseNamespace } from './lease.ts';
import { type Findings, fail, ok, orOk, REAPPLY, skip, warn } from './outcome.ts';
import { isProbedEnforcing } from './reach.ts';

const EXCESSIVE_RULES: readonly V1PolicyRule[] = [
  { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list'] },
  { apiGroups: [''], resources: ['pods/eviction'], verbs: ['create'] },
  { apiGroups: [''], resources: ['pods/resize'], verbs: ['patch'] },
  { apiGroups: [VPA_GROUP], resources: [VPA_PLURAL], verbs: ['create', 'update', 'patch', 'delete'] },
];

export async function checkPermissions(context: CheckContext<'webhook' | 'probed'>): Promise<Findings> {
  const { writer, webhook, probed } = context;
  const denied = probed.cause === 'forbidden' && probed.result;
  // Only the AWS stack's RBAC groups are known. `serve` may run as any identity, so only the probe can test it.
  if (webhook.configuration !== WEBHOOK_CONFIGURATION) {
    if (denied) return [fail(denied, 'upgrade the chart, or apply `vpa-webhook manifests --service-account=…` again')];
    return [probed.result ? ok('the webhook was refused no read') : skip('the webhook did not answer')];
  }

  const { manageVpas, fallback = 'auto' } = installedSettings(webhook);
  const whenEnforcing = [
    ...RENEWAL_RULES,
    ...(manageVpas === 'true' ? ENROL_RULES : []),
    ...(fallback === 'auto' ? FALLBACK_RULES : []),
  ];
  const leaseNamespace = await findLeaseNamespace(context);
  const ofHeartbeat = [
    ...(leaseNamespace ? permissionsIn(LEASE_RULES, leaseNamespace) : []),
    ...(isProbedEnforcing(probed) ? permissionsIn(whenEnforcing) : []),
  ];
  const select = (group: string, permissions: readonly Permission[], allowed: boolean): Promise<string> =>
    selectPermissions(writer, { user: group, groups: [group] }, permissions, allowed).then(describePermissions);
  const [reads, writes, excess] = await Promise.all([
    select(ADMISSION_GROUP, permissionsIn([...ADMISSION_RULES, ...POD_RULES]), false),
    select(HEARTBEAT_GROUP, ofHeartbeat, false),
    select(ADMISSION_GROUP, permissionsIn(EXCESSIVE_RULES), true),
  ]);
  const findings = [
    reads && fail(`group ${ADMISSION_GROUP} may not ${reads}`, REAPPLY),
    !reads && denied && fail(denied, `put the webhook's identity in group ${ADMISSION_GROUP}`),
    writes && fail(`group ${HEARTBEAT_GROUP} may not ${writes}`, REAPPLY),
    excess &&
      warn(`group ${ADMISSION_GROUP} may ${excess}, and its function is public`, 'remove the binding that grants it'),
  ];
  return orOk(findings, 'both functions have the permissions that they need');
}
