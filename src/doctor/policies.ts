import { groupsOf } from '../kube/groups.ts';
import { formatTime } from '../kube/time.ts';
import { badAnnotations } from '../survey/check/annotations.ts';
import { currentOrNextFreeze } from '../vpa/policy/freeze.ts';
import { describeOrigin } from '../vpa/policy/policy.ts';
import type { Surveyed } from './facts.ts';
import { type CheckOutcome, describeObject, fail, firstOf, note, orOk, someOf, warn } from './outcome.ts';

/** Finds bad policy annotations. Admission validates only those on a VPA, and only while the webhook is up. */
export function checkAnnotations({ survey: { reader, options } }: Surveyed): CheckOutcome[] {
  const findings = reader.objects.flatMap((object) =>
    badAnnotations(object, options.lockedPolicies).map(({ message, isBadValue }) =>
      (isBadValue ? fail : warn)(
        `${describeObject(object)}: ${message}`,
        'correct the annotation, move it, or remove it',
      ),
    ),
  );
  const failuresFirst = ['fail', 'warn'].flatMap((status) =>
    firstOf(findings.filter((each) => each.status === status)),
  );
  return orOk(failuresFirst, 'each policy annotation can be read, and is where it has an effect');
}

/** One note for each freeze, however many workloads it covers. */
export function checkFreezes({ workloads }: Surveyed): CheckOutcome[] {
  const frozen = workloads.flatMap(({ namespace, name, policies }) => {
    const freeze = policies && currentOrNextFreeze(policies, Date.now());
    if (!freeze) return [];
    const when = freeze.isInForce ? 'is in force' : `begins at ${formatTime(freeze.from)}`;
    return { text: `${describeOrigin(freeze.origin)} ${when}`, workload: `${namespace}/${name}` };
  });
  const notes = groupsOf(frozen, ({ text }) => text).map((alike) =>
    note(
      `${alike[0].text}: no pod of ${someOf(alike.map(({ workload }) => workload))} is shrunk, or restarted for its size`,
    ),
  );
  return orOk(firstOf(notes), 'no freeze is in force or ahead');
}
