import { groupsOf } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { nameOf } from '../../kube/owner.ts';
import { type InputFinding, isNoObjectCode, withPlace } from '../../offline/input.ts';
import { schemaFindings } from '../../survey/check/vpa-schema.ts';
import type { Source } from '../../survey/source.ts';
import { survey } from '../../survey/survey.ts';
import type { PolicyValue } from '../../vpa/policy/keys.ts';
import { isVpa } from '../../vpa/vpa.ts';
import { printable } from '../escape.ts';
import { openSources } from '../explain/input.ts';
import type { InputFlags } from '../explain/input-flags.ts';
import { printError, withProgress } from '../terminal.ts';
import { toYaml } from '../yaml.ts';
import { type Lacking, lackingVpas } from './lacking.ts';

export interface VpasFlags extends InputFlags {
  readonly updateMode: PolicyValue<'autoVpa'>;
}

/** Resolves with the exit status. */
export async function runVpas(flags: VpasFlags): Promise<number> {
  const sources = await withProgress((show) => openSources(flags, show, { withPods: true }));
  const findings = sources.flatMap((source) => [...(source.files?.findings ?? []), ...invalidVpasIn(source)]);
  // A malformed Namespace is fatal: ignoring its annotations could give its VPAs the wrong update mode.
  const fatal = findings.find(({ code, kind }) => kind === 'Namespace' && !isNoObjectCode(code));
  if (fatal) throw new Error(withPlace(fatal));

  const documents: string[] = [];
  const lacking: Lacking[] = [];
  const notes = findings
    .filter(mayHideWorkloadOrVpa)
    .map((each) => (each.code === 'not-seen' ? each.message : withPlace(each)));
  for (const source of sources) {
    const own = await lackingVpas(await survey(source), flags.updateMode);
    if (own.length === 0) checkNamespace(source);
    for (const each of own) lacking.push(each);
    for (const { workload, vpa } of own) if (vpa) documents.push(documentOf(vpa, workload.object, source, flags));
    notes.push(...assumptionsAbout(own, source));
  }
  notes.push(...lacking.flatMap((each) => each.notes ?? []), ...skipped(lacking));
  if (documents.length + notes.length === 0) notes.push('no workload lacks a VPA');
  printError([...new Set(notes)].map((note) => `vpa-webhook: ${note}`));
  process.stdout.write(documents.join('---\n'));
  return findings.some(isMalformed) ? 1 : 0;
}

/** The VPAs that the API server would reject. The workload that such a VPA targets may seem to have none. */
function invalidVpasIn({ files }: Source): InputFinding[] {
  return [...(files?.locations ?? [])].flatMap(([object, location]) =>
    (isVpa(object) ? schemaFindings(object) : []).map(({ field, message }) => ({
      code: 'malformed',
      message: `VPA ${object.metadata.name}: ${field}: ${message}`,
      location,
    })),
  );
}

/** Whether the finding is about ignored input, which may have held a workload or a workload's VPA. */
function mayHideWorkloadOrVpa(finding: InputFinding): boolean {
  const { code, leftOut } = finding;
  return (
    isMalformed(finding) || !isNoObjectCode(code) || code === 'not-seen' || code === 'assumed' || !!leftOut?.length
  );
}

/** A kustomization that needs a download is not malformed, nor is an object that two environments both define. */
function isMalformed({ code, needsDownload, location, unparsed }: InputFinding): boolean {
  // JSON with comments is common beside manifests, as in tsconfig.json.
  if (code === 'no-object') return !!unparsed && !location?.file.endsWith('.json');
  if (isNoObjectCode(code)) return !!location?.named && (code === 'template' || code === 'incomplete');
  return code !== 'given-twice' && !needsDownload;
}

function checkNamespace({ reader, namespace: name, live }: Source): void {
  const isListed = live && !live.unlisted?.has('Namespace');
  if (name && isListed && !reader.find('', { apiVersion: 'v1', kind: 'Namespace', name }))
    throw new Error(`there is no namespace ${name}`);
}

function documentOf(vpa: Manifest, workload: Manifest, { kustomization, files }: Source, flags: VpasFlags): string {
  const location = files?.locations.get(workload);
  const inFolder = location && !location.named ? `the workload in ${location.file}` : undefined;
  const place = kustomization === undefined ? inFolder : `the kustomization in ${kustomization}`;
  const heading = place ? `# For ${printable(place)}\n` : '';
  // A workload that names no namespace gets one when it is applied, and so must its VPA.
  const isUnplaced = !flags.namespace && files?.unplaced.has(workload);
  return heading + toYaml([isUnplaced ? { ...vpa, metadata: { name: vpa.metadata.name } } : vpa]);
}

function assumptionsAbout(lacking: readonly Lacking[], source: Source): string[] {
  return lacking
    .flatMap(({ workload: { namespace, target } }) => source.notes(namespace, target ? [nameOf(target)] : []))
    .flatMap(({ code, message }) => (code === 'assumed-scale' ? message : []));
}

/** One line for each reason why workloads get no VPA. */
function skipped(lacking: readonly Lacking[]): string[] {
  const without = lacking.filter(({ why }) => why);
  return groupsOf(without, ({ why }) => why).map((group) => {
    const names = new Set(group.map(({ workload }) => `${workload.namespace}/${workload.name}`));
    return `none is printed for ${names.size} (${[...names].join(', ')}), because ${group[0].why}`;
  });
}
