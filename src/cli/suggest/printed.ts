import { relative, sep } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { formatQuantity } from '../../kube/quantity.ts';
import { type Resource, readable, type Side, type Size } from '../../kube/resources.ts';
import { type Amounts, amountsFrom } from '../../report/amounts.ts';
import type { Suggestions } from '../../suggest/suggest.ts';
import type { SuggestedChange, Suggestion } from '../../suggest/suggestion.ts';
import type { Placement, WritePlan } from '../../suggest/write/plan.ts';
import type { EditedFile } from '../../suggest/write/text-file.ts';

/** What `-o json` prints. The text and the Markdown are made from it, so all three give the same numbers. */
export interface PrintedSuggestions extends Omit<Suggestions, 'suggestions'> {
  /** The saving in requests. With `--write` it counts only the changes that are in the files. */
  readonly saving: Amounts;
  readonly workloads: readonly PrintedWorkload[];
  /** With `--write`: the files that were edited, or with `--dry-run` would be. */
  readonly files?: readonly string[];
  /** Only with `--dry-run`. */
  readonly diff?: string;
}

export interface PrintedWorkload extends Pick<Suggestion, 'saving' | 'risks'> {
  readonly namespace: string;
  readonly workload: string;
  readonly replicas: number;
  readonly sizes: readonly PrintedSize[];
  readonly targets: readonly PrintedTarget[];
  readonly write?: Placement;
}

type Quantities = Readonly<Record<Side, string | null>>;

export interface PrintedSize extends Pick<SuggestedChange, 'container' | 'resource' | 'reasons'> {
  readonly from: Quantities;
  readonly to: Quantities;
  readonly recommendation?: string;
}

export interface PrintedTarget {
  readonly autoscaler: string;
  readonly resource: Resource;
  readonly container?: string;
  readonly from: { readonly averageUtilization: number; readonly request: string };
  readonly to: { readonly averageValue: string };
}

export function toPrintedSuggestions(
  { suggestions, leftOut, notes }: Suggestions,
  plan: WritePlan | undefined,
  dryRun: boolean,
): PrintedSuggestions {
  const workloads = suggestions.map((each) => toPrintedWorkload(each, plan?.placements.get(each)));
  const counted = workloads.filter(({ write }) => write?.status !== 'not-written');
  return {
    saving: amountsFrom((key) => counted.reduce((sum, { saving }) => sum + saving[key], 0)),
    workloads,
    leftOut,
    notes,
    files: plan?.files.map(({ path }) => relative('.', path)),
    diff: dryRun ? plan?.files.map(diffOf).join('') : undefined,
  };
}

function toPrintedWorkload(
  { workload, sizes, targets, saving, risks }: Suggestion,
  write?: Placement,
): PrintedWorkload {
  const quantities = ({ request, limit }: Size): Quantities => ({
    request: request ? formatQuantity(request) : null,
    limit: limit ? formatQuantity(limit) : null,
  });
  return {
    namespace: workload.namespace,
    workload: workload.name,
    replicas: workload.replicas.wanted,
    saving,
    sizes: sizes.map(({ container, resource, from, to, recommendation, reasons }) => ({
      container,
      resource,
      from: quantities(from),
      to: quantities(to),
      recommendation: recommendation && readable(recommendation, resource),
      reasons,
    })),
    targets: targets.map(({ autoscaler, metric, request, averageValue }) => ({
      autoscaler: autoscaler.name,
      resource: metric.resource,
      container: metric.container,
      from: { averageUtilization: metric.percent, request: formatQuantity(request) },
      to: { averageValue: formatQuantity(averageValue) },
    })),
    risks,
    write,
  };
}

function diffOf({ path, text, edited }: EditedFile): string {
  const name = relative('.', path).replaceAll(sep, '/');
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  return createTwoFilesPatch(`a/${name}`, `b/${name}`, text, edited, undefined, undefined, options);
}
