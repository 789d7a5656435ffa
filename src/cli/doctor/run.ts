import { compile } from 'zod/mini';
import { ClusterWriter } from '../../cluster/client/writer.ts';
import { type CheckResult, runChecks } from '../../doctor/doctor.ts';
import { compileSchemasWith } from '../../kube/schema.ts';
import { renderCheck } from '../checks.ts';
import { type Cluster, connect, TIMEOUT_MS } from '../cluster.ts';
import { type FleetResult, onFleet } from '../fleet.ts';
import type { ClusterFlags, FleetFlags } from '../options.ts';
import { print, printJson, table, withProgress } from '../terminal.ts';

export interface DoctorFlags extends ClusterFlags, FleetFlags {
  readonly namespace?: string;
  readonly output: 'text' | 'json';
  readonly strict?: boolean;
}

interface Examination {
  readonly healthy: boolean;
  readonly checks: readonly CheckResult[];
}

/** Resolves with the exit status. */
export async function runDoctor(flags: DoctorFlags): Promise<number> {
  const { fleet, output } = flags;
  // Compiled schemas pay off here, because `doctor` parses every pod in the cluster.
  compileSchemasWith(compile);
  if (fleet !== undefined)
    return printFleet(
      await withProgress((show) =>
        onFleet({ fleet }, (cluster, name) => runOn(cluster, flags, (text) => show(`${name}: ${text}`))),
      ),
      output,
    );
  const examination = await withProgress(async (show) => runOn(await connect(flags), flags, show));
  if (output === 'json') printJson(examination);
  else print(examination.checks.flatMap(renderCheck));
  return examination.healthy ? 0 : 1;
}

async function runOn(
  { api, connection }: Cluster,
  { namespace, strict }: DoctorFlags,
  show: (text: string) => void,
): Promise<Examination> {
  const context = { api, writer: new ClusterWriter(connection), deadline: Date.now() + TIMEOUT_MS };
  const checks = await runChecks({ ...context, updaterNamespace: namespace }, show).finally(() => connection.close());
  return { healthy: !checks.some(({ status }) => status === 'fail' || (strict && status === 'warn')), checks };
}

function printFleet(results: readonly FleetResult<Examination>[], output: DoctorFlags['output']): number {
  const clusters = results.map(({ name, ...result }) =>
    'value' in result ? { name, ...result.value } : { name, healthy: false, checks: [], error: result.error },
  );
  const healthy = clusters.every((cluster) => cluster.healthy);
  if (output === 'json') printJson({ healthy, clusters });
  else print(table([['CLUSTER', 'STATUS', 'FAILED', 'WARNED', 'FIRST FINDING'], ...results.map(toRow)]));
  return healthy ? 0 : 1;
}

function toRow(result: FleetResult<Examination>): string[] {
  if ('error' in result) return [result.name, 'error', '-', '-', result.error];
  const those = (status: CheckResult['status']): CheckResult[] =>
    result.value.checks.filter((check) => check.status === status);
  const names = (status: CheckResult['status']): string =>
    [...new Set(those(status).map(({ check }) => check))].join() || '-';
  const [first] = [...those('fail'), ...those('warn')];
  return [result.name, first?.status ?? 'ok', names('fail'), names('warn'), first?.message ?? ''];
}
