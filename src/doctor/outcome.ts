import type { Manifest } from '../kube/manifest.ts';
import type { Workload } from '../survey/workload.ts';
import { isVpa } from '../vpa/vpa.ts';

export interface CheckOutcome {
  /** `skip`: there is nothing to check. `note`: worth knowing, or not checked for sure. Neither fails a run. */
  readonly status: 'ok' | 'warn' | 'fail' | 'skip' | 'note';
  readonly message: string;
  readonly fix?: string;
}

export const ok = (message: string): CheckOutcome => ({ status: 'ok', message });
export const warn = (message: string, fix: string): CheckOutcome => ({ status: 'warn', message, fix });
export const fail = (message: string, fix: string): CheckOutcome => ({ status: 'fail', message, fix });
export const skip = (message: string): CheckOutcome => ({ status: 'skip', message });
export const note = (message: string): CheckOutcome => ({ status: 'note', message });

/** What a check returns. The falsy ones are dropped, so that it can write `isWrong && fail(...)`. */
export type Findings = readonly (CheckOutcome | false | '' | undefined)[];

/** The section of the docs that explains how to install each part. */
export const STEPS = {
  metrics: 'docs/quickstart.md#install-metrics-server',
  upstream: 'docs/quickstart.md#install-the-recommender-and-the-updater',
  webhook: 'docs/quickstart.md#install-the-webhook',
  vpa: 'docs/quickstart.md#create-a-vpa',
} as const;

export const REAPPLY = 'redeploy the stack, upgrade the chart, or apply the output of `vpa-webhook manifests` again';

/** `a, b, c and 4 more` */
export function someOf(names: readonly string[], most = 3): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

const MAX_LISTED = 20;

/** The first few findings of one kind and a count of the rest, because a large cluster could fill many screens. */
export function firstOf(findings: readonly CheckOutcome[]): CheckOutcome[] {
  const [next, ...more] = findings.slice(MAX_LISTED);
  const rest = next && {
    status: next.status,
    message: `${more.length + 1} more are not listed`,
    fix: '`vpa-webhook report` covers every workload',
  };
  return [...findings.slice(0, MAX_LISTED), ...(rest ? [rest] : [])];
}

/** The findings, or if there are none, one `ok` with this message. */
export function orOk(findings: Findings, message: string): CheckOutcome[] {
  const found = findings.filter((finding) => typeof finding === 'object');
  return found.length > 0 ? found : [ok(message)];
}

/** `VPA shop/web`, or `Namespace shop` */
export function describeObject(object: Manifest): string {
  const { namespace, name } = object.metadata;
  return `${isVpa(object) ? 'VPA' : object.kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** A command line to suggest. The API server has validated the name and the namespace, so neither needs quoting. */
export function commandFor(
  verb: 'revert' | 'explain',
  { namespace, name }: Pick<Workload, 'namespace' | 'name'>,
): string {
  return `vpa-webhook ${verb} ${name.toLowerCase()} -n ${namespace}`;
}
