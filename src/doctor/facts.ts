import type { Access } from '../installation/pause.ts';
import type { Probed } from '../installation/probe.ts';
import type { Upstream } from '../installation/updater.ts';
import type { Webhook } from '../installation/webhooks.ts';
import type { Survey } from '../survey/survey.ts';
import type { Workload } from '../survey/workload.ts';
import type { Reviews } from './refusals.ts';

/** What is read once, for all checks. */
export interface DoctorFacts {
  readonly webhooks: readonly Webhook[];
  /** Our webhook. If it is registered several times, the one that the API server calls last. */
  readonly webhook: Webhook;
  readonly probed: Probed;
  readonly upstream: Upstream;
  readonly survey: Survey;
  readonly workloads: readonly Workload[];
  readonly reviews: Reviews;
}

/** What a check is given: the facts that it needs, and any others that could be read. A check must write nothing. */
export type CheckContext<Needed extends keyof DoctorFacts = never> = Access &
  Partial<DoctorFacts> &
  Pick<DoctorFacts, Needed> & {
    /** The updater's namespace, if the user named it. */
    readonly updaterNamespace?: string;
  };

export type Surveyed = Pick<DoctorFacts, 'survey' | 'workloads'>;
