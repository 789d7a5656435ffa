import type { Explanation } from '../../explain/explain.ts';
import { explainAll } from '../../explain/explain-all.ts';
import { print, printJson, withProgress } from '../terminal.ts';
import { toWanted } from '../wanted.ts';
import { asGithub, asSarif, findingsAsText, type Shown, toShownAll } from './findings.ts';
import { openSources } from './input.ts';
import type { ExplainFlags, InputFlags } from './input-flags.ts';
import { renderDetail, renderTable } from './render.ts';

/** Resolves with the exit status. */
export async function runExplain(words: readonly string[], flags: ExplainFlags & InputFlags): Promise<number> {
  const { output, strict = false } = flags;
  const wanted = toWanted(words);
  const { namespace, explanations, ...explained } = await withProgress(async (show) => {
    const sources = await openSources(flags, show, { wanted, withPods: true });
    const all = await explainAll(sources, strict, (done, total) => show(`Explaining: ${done} of ${total} workloads`));
    return { ...all, namespace: sources[0]?.namespace };
  });
  const findings = toShownAll(explained.findings, strict);
  const all = [...findings, ...toShownAll(explained.ofWorkloads, strict)];

  if (output === 'json') printJson(asJson(explanations, all, !!wanted));
  else if (output === 'sarif') printJson(asSarif(all));
  else if (output === 'github') process.stdout.write(asGithub(all));
  else if (wanted) print([...explanations.flatMap(renderDetail), ...findingsAsText(findings)]);
  else print([...renderTable(explanations, !namespace), ...findingsAsText(all)]);
  return all.some(({ severity }) => severity === 'error') ? 1 : 0;
}

function asJson(explanations: readonly Explanation[], findings: readonly Shown[], ofOne: boolean): object {
  const all = explanations.map(explanationJson);
  return { ...(ofOne ? all[0] : { workloads: all }), findings };
}

function explanationJson({ advice, notes, ...rest }: Explanation): Record<string, unknown> {
  return {
    ...rest,
    advice: advice.map(({ message }) => message),
    adviceCodes: advice.map(({ code }) => code),
    notes: notes.map(({ message }) => message),
    noteCodes: notes.map(({ code }) => code),
  };
}
