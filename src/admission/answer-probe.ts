import { type Failure, toFailure } from '../errors.ts';
import { FailedAdmissions } from './failed-admissions.ts';
import { isProbe, PROBE_ANNOTATIONS, PROBE_OK, type SelfDescription } from './probe.ts';
import type { ClusterReader } from './reader.ts';
import type { NamespaceScope } from './scope.ts';
import type { Admit, Verdict } from './verdict.ts';

interface ProbeSettings {
  readonly namespaces?: NamespaceScope;
  readonly self?: SelfDescription;
}

/** Answers probes, which ask whether a replacement pod would be sized, and passes every other request on to `admit`. */
export function answeringProbes(admit: Admit, reader: ClusterReader, settings: ProbeSettings): Admit {
  const { namespaces = {}, self } = settings;
  const failures = new FailedAdmissions(admit, reader);

  const answer = async (deadline: number): Promise<Verdict> => {
    const [read, fault] = await Promise.all([
      reader.verify(deadline, namespaces).catch(toFailure),
      failures.check(deadline),
    ]);
    if ('reason' in read) return failed(read, self);
    if (fault) return failed(fault, self);
    const patch = annotate({ result: PROBE_OK, trusts: read.join() }, self);
    return { subject: 'probe', outcome: 'allowed', reason: 'cluster-readable', patch };
  };

  return async (request, deadline) => {
    if (isProbe(request)) return answer(deadline);
    const verdict = await admit(request, deadline);
    failures.note(request, verdict);
    return verdict;
  };
}

function failed(failure: Failure, self?: SelfDescription): Verdict {
  const fields = { result: failure.message, cause: failure.detail ?? failure.reason };
  return { subject: 'probe', outcome: 'failed', reason: failure.reason, failure, patch: annotate(fields, self) };
}

type ProbeAnswer = Partial<Record<keyof typeof PROBE_ANNOTATIONS, string>>;

function annotate(outcome: ProbeAnswer, self?: SelfDescription): Verdict['patch'] {
  const fields: ProbeAnswer = { ...outcome, version: self?.version, settings: self && JSON.stringify(self.settings) };
  const entries = Object.entries(PROBE_ANNOTATIONS).map(([name, key]) => [key, fields[name as keyof ProbeAnswer]]);
  return [{ op: 'add', path: '/metadata/annotations', value: Object.fromEntries(entries) }];
}
