import type { ApiReads } from '../cluster/client/api.ts';
import { isDnsLabel } from '../kube/names.ts';
import { isUpdater, type UpdaterIdentity } from '../vpa/running/updater-user.ts';
import { findUpstream, type Updater } from './updater.ts';

export interface UpdaterFault {
  readonly message: string;
  /** Names the setting to change. */
  readonly fix: string;
}

const LOOK_MS = 10_000;

/** The updaters in `namespace`, or if it has none, in any. */
export async function lookForUpdaters(api: ApiReads, namespace: string): Promise<readonly Updater[]> {
  const deadline = Date.now() + LOOK_MS;
  const { updaters } = await findUpstream(api, deadline, { namespace });
  return updaters.length > 0 ? updaters : (await findUpstream(api, deadline)).updaters;
}

/** Where these settings and the updaters disagree. Each fault is reported once, however many Deployments have it. */
export function updaterFaults(updaters: readonly Updater[], settings: UpdaterIdentity): UpdaterFault[] {
  const unreviewed = updaters.find(({ user }) => !isUpdater(user, settings))?.user;
  const elsewhere = updaters
    .map(({ lease }) => lease.namespace)
    .find((namespace) => namespace !== settings.updaterNamespace && isDnsLabel(namespace));
  return [
    unreviewed && {
      message: `the updater runs as ${unreviewed}, so its evictions and resizes are not reviewed`,
      fix: `set updaterUser to ${unreviewed}`,
    },
    elsewhere && {
      message: `the updater looks for its Lease in ${elsewhere}, so it will evict nothing`,
      fix: `set updaterNamespace to ${elsewhere}`,
    },
  ].filter((fault) => typeof fault === 'object');
}
