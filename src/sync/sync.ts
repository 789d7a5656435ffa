import { Readable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { ApiReads } from '../cluster/client/api.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { listObjects } from '../cluster/readers/snapshot.ts';
import { toFailure } from '../errors.ts';
import { formatAsWritten } from '../kube/quantity.ts';
import {
  type PreparedSizings,
  readTable,
  type SizingTable,
  TABLE_NAME,
  TABLES,
  type TableSettings,
  tableManifest,
} from '../manifests/sizing-table.ts';
import { settingsOf } from '../settings/read.ts';
import type { SettingsOf } from '../settings/table.ts';
import { formatGates } from '../vpa/gates.ts';
import { planTables } from './plan.ts';

const AT_ONCE = { concurrency: 8 };

interface StoredTable extends Partial<SizingTable> {
  readonly resourceVersion?: string;
}

export interface SyncReport {
  readonly answers: number;
  readonly withdrawn: number;
  readonly written: number;
  readonly notes: readonly string[];
}

export async function storedTables(
  api: ApiReads,
  namespace: string | undefined,
  deadline: number,
): Promise<Map<string, StoredTable>> {
  const objects = await listObjects(api, TABLES, namespace, deadline, ({ metadata }) => metadata.name === TABLE_NAME);
  return new Map(
    objects.map((object) => [
      object.metadata.namespace ?? '',
      { ...readTable(object), resourceVersion: object.metadata.resourceVersion },
    ]),
  );
}

/** The stored entries that still equal the planned ones. */
export function upToDateEntries(stored: PreparedSizings = {}, planned: PreparedSizings = {}): PreparedSizings {
  return Object.fromEntries(Object.entries(stored).filter(([key, answer]) => isDeepStrictEqual(answer, planned[key])));
}

export const countEntries = (answers: PreparedSizings = {}): number => Object.keys(answers).length;

/**
 * Brings every namespace's SizingTable up to date. A stale entry can get a pod refused and a missing one cannot, so
 * stale entries are removed before any is added, and if the cluster cannot be read, every entry is removed.
 */
export async function sync(
  api: ApiReads,
  writer: ClusterWriter,
  options: SettingsOf<'sync'>,
  deadline: number,
): Promise<SyncReport> {
  const stored = await storedTables(api, undefined, deadline);
  const failures: unknown[] = [];
  const { tables, notes } = await planTables(api, options, deadline).catch((error: unknown) => {
    failures.push(error);
    return { tables: new Map<string, PreparedSizings>(), notes: [] };
  });
  const settings = tableSettingsOf(options);

  const store = async (namespace: string, answers: PreparedSizings): Promise<void> => {
    const { resourceVersion } = stored.get(namespace) ?? {};
    const table = tableManifest(namespace, { settings, answers }, resourceVersion);
    try {
      if (countEntries(answers) === 0) {
        await writer.delete(table);
        stored.delete(namespace);
        return;
      }
      // A conflict means that another sync, as recent as this one, got there first.
      const written = await (resourceVersion ? writer.update(table) : writer.create(table));
      if (written) stored.set(namespace, { settings, answers, resourceVersion: written.metadata.resourceVersion });
    } catch (error) {
      if (toFailure(error).detail !== 'namespace-terminating') failures.push(error);
    }
  };

  let withdrawn = 0;
  const withdraw = async (namespace: string): Promise<void> => {
    const { answers } = stored.get(namespace) ?? {};
    const kept = upToDateEntries(answers, tables.get(namespace));
    withdrawn += countEntries(answers) - countEntries(kept);
    if (countEntries(kept) < countEntries(answers) || countEntries(kept) === 0) await store(namespace, kept);
  };
  let written = 0;
  const write = async ([namespace, answers]: [string, PreparedSizings]): Promise<void> => {
    const current = stored.get(namespace);
    // Past the deadline, the remaining workloads are left to the webhook until the next sync.
    if (Date.now() > deadline || isDeepStrictEqual([current?.settings, current?.answers], [settings, answers])) return;
    written += countEntries(answers) - countEntries(upToDateEntries(current?.answers, answers));
    await store(namespace, answers);
  };
  await Readable.from([...stored.keys()]).forEach(withdraw, AT_ONCE);
  await Readable.from(tables).forEach(write, AT_ONCE);

  if (failures.length > 0) throw failures[0];
  return {
    answers: [...tables.values()].reduce((sum, answers) => sum + countEntries(answers), 0),
    withdrawn,
    written,
    notes: notes.slice(0, 20),
  };
}

function tableSettingsOf({ featureGates, maxAllowedCpuBoost, texts }: SettingsOf<'sync'>): TableSettings {
  const always = {
    featureGates: formatGates(featureGates),
    maxAllowedCpuBoost: maxAllowedCpuBoost ? formatAsWritten(maxAllowedCpuBoost) : '',
  };
  const others = settingsOf('explain').flatMap(([name]) =>
    texts[name] && !(name in always) ? [[name, texts[name]]] : [],
  );
  return others.length > 0 ? { ...always, others: Object.fromEntries(others) } : always;
}
