import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import { isCore, refTo } from '../kube/template.ts';
import type { VpaFinding } from '../survey/check/diagnose.ts';
import { findingsOf } from '../survey/check/findings.ts';
import { type Finding, MISLEADING } from '../survey/finding.ts';
import type { Source } from '../survey/source.ts';
import { type Survey, survey } from '../survey/survey.ts';
import { controllerRefOf, makesPods, workloadsOf } from '../survey/workloads.ts';
import { isVpa } from '../vpa/vpa.ts';
import { type Explanation, explain } from './explain.ts';

export interface Explained {
  readonly explanations: readonly Explanation[];
  /** The findings about the input files and the VPAs. */
  readonly findings: readonly Finding[];
  /** The explanations' causes, risks and failures, as findings. */
  readonly ofWorkloads: readonly Finding[];
}

type Progress = (done: number, total: number) => void;

/** Explains each source's subject, or else all its workloads. With a subject, only `strict` checks other VPAs. */
export async function explainAll(
  sources: readonly Source[],
  strict: boolean,
  onProgress?: Progress,
): Promise<Explained> {
  const explanations: Explanation[] = [];
  const [findings, ofWorkloads]: [Finding[][], Finding[]] = [[], []];
  for (const source of sources) {
    const surveyed = await survey(source);
    const subjects = source.subject ? [source.subject] : await subjectsIn(surveyed);
    for (const [index, subject] of subjects.entries()) {
      onProgress?.(index, subjects.length);
      const explanation = await explain(subject, surveyed, !!source.subject);
      explanations.push(explanation);
      ofWorkloads.push(...asFindings(explanation, subject, source));
    }
    const withOtherVpas = strict || !source.subject;
    const isOwn = ({ code, object }: VpaFinding): boolean =>
      object.metadata.name === explanations.at(-1)?.vpa?.name &&
      [...MISLEADING, 'policy-without-effect'].includes(code);
    findings.push(
      findingsOf(
        source,
        surveyed.vpaFindings.filter((each) => withOtherVpas || isOwn(each)),
        withOtherVpas,
      ),
    );
  }
  if (strict) findings.push(nothingChecked(sources, explanations));
  return { explanations, findings: findings.flat(), ofWorkloads };
}

/** The workloads to explain. In a cluster, a workload with no pod template is included only if it has a VPA. */
async function subjectsIn({ reader, namespace, origin }: Survey): Promise<Manifest[]> {
  const subjects: Manifest[] = [];
  for (const workload of workloadsOf(reader, namespace)) {
    const owner = isCore(workload, 'Pod') ? controllerRefOf(workload) : refTo(workload);
    const isTargeted = owner && (await reader.vpas(workload.metadata.namespace ?? '')).has(nameOf(owner));
    if (isTargeted || makesPods(workload, reader) || origin === 'written') subjects.push(workload);
  }
  return subjects;
}

/** `--strict` must not pass when it found nothing to check. */
function nothingChecked(sources: readonly Source[], explanations: readonly Explanation[]): Finding[] {
  const hasVpa = ({ reader, namespace }: Source): boolean =>
    reader.objects.some((object) => isVpa(object) && (!namespace || object.metadata.namespace === namespace));
  const mentionsVpa = sources.some(({ files, namespace }) => files?.mentionsVpa && !namespace);
  if (sources.some(hasVpa) || (explanations.length > 0 && !mentionsVpa)) return [];
  const [message, fix] = mentionsVpa
    ? ['the files hold VPAs, and none could be checked', 'render them, and pipe the result to -f -']
    : ['there is no VPA and no workload to check', 'check the path, or the namespace'];
  const location = sources
    .flatMap(({ files }) => files?.findings ?? [])
    .find(({ code }) => code !== 'no-object')?.location;
  return [{ code: 'nothing-checked', message, fix, location }];
}

function asFindings(explanation: Explanation, object: Manifest, { files }: Source): Finding[] {
  const { outcome, message = '', causes, risks } = explanation;
  const failures = outcome === 'failed' ? [{ code: 'no-decision', message } as const] : [];
  return [...failures, ...causes, ...risks].map((finding) => ({
    ...finding,
    message: `in ${explanation.namespace}, ${nameOf(refTo(object))}: ${finding.message}`,
    object,
    location: files?.locations.get(object),
  }));
}
