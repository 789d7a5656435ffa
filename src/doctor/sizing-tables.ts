import { mutationBinding } from '../installation/mutation-version.ts';
import { MUTATION_POLICY } from '../manifests/names.ts';
import { readSettings } from '../settings/read.ts';
import { planTables } from '../sync/plan.ts';
import { countEntries, storedTables, upToDateEntries } from '../sync/sync.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, fail, ok, orOk, someOf, warn } from './outcome.ts';

export async function checkSizingTables({ api, deadline }: CheckContext): Promise<CheckOutcome[]> {
  if (!(await mutationBinding(api, deadline))) return [ok('the mutation policy is not in use')];
  const stored = await storedTables(api, undefined, deadline);
  const { others, ...always } = [...stored.values()][0]?.settings ?? {};
  const settings = readSettings('sync', { ...always, ...others });
  const { tables } = await planTables(api, settings, deadline);

  const fix = `read the log of sync; to stop the policy now, kubectl delete mutatingadmissionpolicybinding ${MUTATION_POLICY}`;
  const findings = [...stored].flatMap(([namespace, { answers = {} }]) => {
    const right = upToDateEntries(answers, tables.get(namespace));
    const stale = Object.keys(answers)
      .filter((key) => !(key in right))
      .map((key) => key.split('/').slice(-2).join('/'));
    return stale.length > 0
      ? [fail(`in ${namespace}, the answers for ${someOf(stale, 5)} are out of date`, `if that lasts a minute, ${fix}`)]
      : [];
  });
  const count = [...stored.values()].reduce((sum, { answers }) => sum + countEntries(answers), 0);
  if (count === 0 && tables.size > 0)
    return [warn('the mutation policy has no answers, so every pod goes to the webhook', 'run `vpa-webhook sync`')];
  return orOk(findings, `the mutation policy's answers are up to date (${count} checked)`);
}
