import { ClusterWriter } from '../../cluster/client/writer.ts';
import { messageOf } from '../../errors.ts';
import { isTurnedOff, type Reversal } from '../../revert/plan.ts';
import { isRollout, type RevertRequest, readPlan, revert } from '../../revert/revert.ts';
import type { WantedObject } from '../../survey/open/wanted.ts';
import { ask } from '../ask.ts';
import { type Cluster, connect } from '../cluster.ts';
import { onFleet } from '../fleet.ts';
import type { ClusterFlags, FleetFlags } from '../options.ts';
import { paint, print, printError } from '../terminal.ts';
import { toWanted } from '../wanted.ts';
import { type Namer, renderLeft, renderPlan, renderStep, renderUndoCommands } from './render.ts';

export interface RevertFlags extends ClusterFlags, FleetFlags {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  /** In milliseconds. */
  readonly timeout: number;
}

interface ClusterPlan {
  /** The cluster's name in the fleet file. */
  readonly cluster?: string;
  readonly place: string;
  readonly request: RevertRequest;
  readonly reversals: readonly Reversal[];
  readonly nameOf: Namer;
}

// The API server waits up to 30 s for a webhook that hangs, and then goes on without it.
const CALL_MS = 35_000;

/** Resolves with the exit status. */
export async function runRevert(words: readonly string[], flags: RevertFlags): Promise<number> {
  const { plans, unread } = await planAll(toWanted(words), flags);
  for (const { place, reversals, nameOf } of plans)
    print(
      reversals.length > 0
        ? [`In ${place}:`, ...renderPlan(reversals, nameOf)]
        : [`In ${place} there is no VPA, and no pod whose size was changed.`],
    );
  printError(unread);
  const status = unread.length > 0 ? 1 : 0;
  if (flags.dryRun) {
    print([
      ...plans.flatMap(({ reversals, nameOf }) => renderLeft(reversals, nameOf)),
      '',
      'This is a dry run, so nothing was changed.',
    ]);
    return status;
  }
  const changes = plans.some(({ reversals }) =>
    reversals.some(({ workload, remedy }) => remedy.code === 'restart' || !workload.vpas.every(isTurnedOff)),
  );
  if (changes && !flags.yes && !(await ask('Revert these?'))) {
    const hint = process.stdin.isTTY ? '' : ': there is no terminal to ask at, so give --yes';
    printError([`vpa-webhook: nothing was changed${hint}`]);
    return 1;
  }

  const endings = await Promise.all(plans.map((plan) => carryOut(plan, flags)));
  print(endings.flatMap(({ lines }) => lines));
  if (flags.context || flags.kubeconfig) print(['Give these commands the same --context or --kubeconfig as this one.']);
  return endings.every(({ isDone }) => isDone) ? status : 1;
}

/** `unread` has a line for each cluster of a fleet that could not be read. */
async function planAll(
  wanted: WantedObject | undefined,
  flags: RevertFlags,
): Promise<{ plans: ClusterPlan[]; unread: string[] }> {
  const { fleet, namespace: given, allNamespaces } = flags;
  if (wanted && (allNamespaces || (fleet !== undefined && !given)))
    throw new Error(`name the namespace of ${wanted.type}/${wanted.name} with -n`);
  if (!wanted && !given && !allNamespaces && fleet === undefined)
    throw new Error('name a workload, a whole namespace with -n, or every namespace with -A');
  const planOne = async ({ api, namespace: usual }: Cluster, cluster?: string): Promise<ClusterPlan> => {
    const namespace = given ?? (wanted && usual);
    const request = { api, namespace, wanted };
    return {
      cluster,
      place: `${namespace ? `namespace ${namespace}` : 'all namespaces'} of ${cluster ?? api.connection.server.origin}`,
      request,
      reversals: await readPlan(request),
      nameOf: (workload) => (namespace ? workload.name : `${workload.namespace}/${workload.name}`),
    };
  };
  if (fleet === undefined) return { plans: [await planOne(await connect(flags))], unread: [] };
  const results = await onFleet({ fleet }, planOne);
  return {
    plans: results.flatMap((each) => ('value' in each ? each.value : [])),
    unread: results.flatMap((each) =>
      'error' in each ? `vpa-webhook: ${each.name} is left as it is: ${each.error}` : [],
    ),
  };
}

/** Reverts one cluster and prints each step as it happens. Resolves with the lines of the closing summary. */
async function carryOut(
  { cluster, place, request, reversals, nameOf }: ClusterPlan,
  { timeout }: RevertFlags,
): Promise<{ lines: string[]; isDone: boolean }> {
  const hasWork = reversals.some((each) => isRollout(each) || !each.workload.vpas.every(isTurnedOff));
  const working = hasWork
    ? revert(request, reversals, {
        writer: new ClusterWriter(request.api.connection, CALL_MS),
        timeoutMs: timeout,
        onStep: (step) => print([(cluster ? `${cluster}: ` : '') + renderStep(step, nameOf)]),
      })
    : Promise.resolve(reversals);
  const problems = await working.then(
    (rest) => renderLeft(rest, nameOf),
    (error: unknown) => [
      '',
      paint('red', `It stopped before any restart, and is safe to run again: ${messageOf(error)}`),
    ],
  );
  const lines = [...problems, ...renderUndoCommands(reversals)];
  return {
    lines: cluster && lines.length > 0 ? ['', paint('bold', `In ${place}:`), ...lines.slice(1)] : lines,
    isDone: problems.length === 0,
  };
}
