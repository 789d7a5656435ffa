import { Fallback, type FallbackOptions } from '../fallback/fallback.ts';
import { scopeOf, sizingOf } from '../settings/sizing.ts';
import type { SettingsOf } from '../settings/table.ts';
import type { Count } from '../telemetry/cloudwatch.ts';
import { METRICS } from '../telemetry/metric-names.ts';
import { errorFields } from '../telemetry/stack.ts';

interface BeatOptions extends Pick<FallbackOptions, 'api' | 'writer' | 'log' | 'syncTables'> {
  readonly settings: SettingsOf<'heartbeat'>;
  readonly count: Count;
}

// A beat waits for the eviction that is due a few seconds after a bound is recorded. Later retries go to the next beat.
const LONGEST_WAIT_MS = 12_000;
const LAST_PASS_MS = 5000;

/** Returns the function that runs the fallback in each heartbeat. It logs a failure, and never rejects. */
export function fallbackBeat({ settings, count, ...options }: BeatOptions): (deadline: number) => Promise<void> {
  const { log } = options;
  const failing = new Set<string>();
  let errors = 0;
  const fallback = new Fallback({
    ...options,
    sizing: sizingOf(settings),
    scope: scopeOf(settings),
    leaseNamespace: settings.updaterNamespace,
    observer: {
      acted: (action) => {
        if (action === 'failed') errors++;
      },
      isFailing: (namespace, workload) => failing.add(`${namespace}/${workload}`),
    },
  });

  return async (deadline) => {
    failing.clear();
    errors = 0;
    try {
      await fallback.pass({ deadline }, 1);
      while (
        fallback.nextDueAt < Math.min(Date.now() + LONGEST_WAIT_MS, deadline - LAST_PASS_MS) &&
        Date.now() < deadline - LAST_PASS_MS
      )
        await fallback.pass({ deadline }, LONGEST_WAIT_MS / 1000);
    } catch (error) {
      errors++;
      log('error', 'could not look for sizes that have failed', errorFields(error));
    }
    if (failing.size + errors === 0) return;
    const counts = count({ [METRICS.failedSizes]: failing.size, [METRICS.fallbackErrors]: errors });
    log('warn', 'looked for sizes that have failed', { failing: [...failing].slice(0, 20), ...counts });
  };
}
