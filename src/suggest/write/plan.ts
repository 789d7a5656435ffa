import { relative } from 'node:path';
import { addTo, groupBy } from '../../kube/groups.ts';
import { oncePerKey } from '../../once.ts';
import type { Suggestions } from '../suggest.ts';
import type { Suggestion } from '../suggestion.ts';
import type { TextEdit } from './locate.ts';
import { editsFor, NotWritten, type ObjectEdits } from './match.ts';
import type { Repository } from './repository.ts';
import type { EditedFile } from './text-file.ts';
import type { Unit } from './unit.ts';
import { UnitEditor } from './unit-editor.ts';

/** Whether a suggestion was written, and where. */
export interface Placement {
  readonly status: 'edited' | 'already-there' | 'not-written';
  readonly files?: readonly string[];
  /** Why it is not written. */
  readonly reason?: string;
}

export interface WritePlan {
  readonly files: readonly EditedFile[];
  readonly placements: ReadonlyMap<Suggestion, Placement>;
}

interface Located extends ObjectEdits {
  readonly suggestion: Suggestion;
  readonly editor: UnitEditor;
  readonly inText: readonly TextEdit[];
}

/** The reason for each suggestion that is not written. */
type Refusals = Map<Suggestion, string>;

/** The edits that put the suggestions into a repository. Each is made whole or not at all, and nothing is saved yet. */
export async function planWrites(found: Suggestions, repository: Repository): Promise<WritePlan> {
  const refusals: Refusals = new Map();
  const located = await locateAll(found, repository, refusals);
  const files = await editAll(located, refusals);
  const placementOf = (suggestion: Suggestion): Placement => {
    const reason = refusals.get(suggestion);
    if (reason) return { status: 'not-written', reason };
    const paths = located.get(suggestion)?.flatMap(({ inText }) => inText.map(({ file }) => relative('.', file))) ?? [];
    return paths.length > 0 ? { status: 'edited', files: [...new Set(paths)] } : { status: 'already-there' };
  };
  return {
    files: files.sort((a, b) => (a.path < b.path ? -1 : 1)),
    placements: new Map(found.suggestions.map((suggestion) => [suggestion, placementOf(suggestion)])),
  };
}

async function locateAll(
  { suggestions, leftOut }: Suggestions,
  repository: Repository,
  refusals: Refusals,
): Promise<Map<Suggestion, Located[]>> {
  const namespaces = new Map<string, string[]>();
  for (const { workload } of suggestions) addTo(namespaces, workload.name, workload.namespace);
  for (const { workload, namespace } of leftOut) addTo(namespaces, workload, namespace);

  const editors = new Map<Unit, Promise<UnitEditor>>();
  const locate = async (suggestion: Suggestion): Promise<Located[]> => {
    const targets = editsFor(suggestion, repository, namespaces.get(suggestion.workload.name));
    const located: Located[] = [];
    for (const target of targets.filter(({ edits }) => edits.length > 0)) {
      const editor = await oncePerKey(editors, target.unit, () => UnitEditor.open(target.unit, repository));
      located.push({ ...target, suggestion, editor, inText: editor.locate(target) });
    }
    return located;
  };
  const all = new Map<Suggestion, Located[]>();
  for (const suggestion of suggestions) {
    try {
      all.set(suggestion, await locate(suggestion));
    } catch (error) {
      if (!(error instanceof NotWritten)) throw error;
      refusals.set(suggestion, error.message);
    }
  }
  return all;
}

/** Edits and checks the files. If a suggestion fails its check, every file that it touched is redone without it. */
async function editAll(located: ReadonlyMap<Suggestion, Located[]>, refusals: Refusals): Promise<EditedFile[]> {
  const byEditor = groupBy([...located.values()].flat(), ({ editor }) => editor);
  const files = new Map<UnitEditor, EditedFile[]>();
  const unchecked = new Set(byEditor.keys());
  for (const editor of unchecked) {
    unchecked.delete(editor);
    const targets = (byEditor.get(editor) ?? []).filter(({ suggestion }) => !refusals.has(suggestion));
    const edited = editor.edited(targets.flatMap(({ inText }) => inText));
    files.set(editor, edited);
    for (const { suggestion, unit } of await editor.failing(edited, targets)) {
      const applied = unit.delivery ? `, as ${unit.delivery.name} applies it,` : '';
      refusals.set(suggestion, `an edit of ${unit.name}${applied} would not give exactly this change: make it by hand`);
      for (const each of located.get(suggestion) ?? []) unchecked.add(each.editor);
    }
  }
  return [...files.values()].flat();
}
