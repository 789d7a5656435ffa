import type { LoadOptions } from 'js-yaml';
import { type Document, parseDocument } from '../kube/yaml.ts';

export type FieldPath = readonly (string | number)[];

interface Node {
  readonly line: number;
  readonly children: Node[];
  value?: unknown;
}

/** Finds the line of a field in a document, or of its nearest parent that exists. Parses on the first call. */
export function lineFinder(document: Document): (path: FieldPath) => number {
  let root: Node | undefined;
  return (path) => {
    root ??= parseNodes(document);
    let node: Node | undefined = root;
    let { line } = root;
    for (const key of path) {
      const entry: Entry | undefined = node && entryOf(node, key);
      line = entry?.line ?? line;
      node = entry?.value;
    }
    return document.firstLine + line;
  };
}

interface Entry {
  readonly line: number;
  readonly value?: Node;
}

/** A mapping's children are its keys and values in turn. */
function entryOf({ value, children }: Node, key: string | number): Entry | undefined {
  const isList = Array.isArray(value);
  const index = isList ? Number(key) : children.findLastIndex((each, at) => at % 2 === 0 && each.value === key);
  const found = children[index];
  return found && { line: found.line, value: isList ? found : children[index + 1] };
}

function parseNodes(document: Document): Node {
  const root: Node = { line: 0, children: [], value: [] };
  const open = [root];
  const listener: LoadOptions['listener'] = (event, { line, result }) => {
    if (event === 'open') {
      open.push({ line, children: [] });
      return;
    }
    const node = Object.assign(open.pop() ?? root, { value: result });
    // The parser first reads a flow collection as if it were the key of a mapping.
    const [only] = node.children;
    open.at(-1)?.children.push(only && only.value === result ? only : node);
  };
  parseDocument(document, listener);
  return root;
}
