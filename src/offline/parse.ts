import { messageOf } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { isObject } from '../kube/schema.ts';
import { type Document, parseDocument, sizeCheckFor, splitDocuments, YamlError } from '../kube/yaml.ts';
import { VPA_GROUP } from '../vpa/vpa.ts';
import { hasAny } from './gitops/values.ts';
import { atLine, type Input, type InputFinding, type Located, type Location } from './input.ts';
import { mayBeRead, mayHoldWorkload } from './kinds.ts';
import { type FieldPath, lineFinder } from './lines.ts';
import { isTemplateSyntax, KEY_OF_A_PLACEHOLDER, objectInTemplate, TEMPLATE } from './templates.ts';

/** The Kubernetes objects in a YAML or JSON file, with Lists flattened. A bad document does not stop the others. */
export function parseManifests(file: string, text: string, named = false): Input {
  if (text.includes('\0')) {
    const message = 'it is not text in UTF-8, or in UTF-16 with a byte-order mark: save it as UTF-8';
    return {
      objects: [],
      findings: [{ code: 'undecodable', message, location: atLine(file, named), unparsed: 'workload' }],
    };
  }
  const checkSize = sizeCheckFor(text);
  const found = splitDocuments(text).flatMap((document) => readDocument(document, file, named, checkSize));
  if (found.length === 0)
    found.push({ code: 'no-object', message: 'it holds no Kubernetes object', location: atLine(file, named) });
  return { objects: found.filter((each) => 'object' in each), findings: found.filter((each) => 'code' in each) };
}

type Found = Located | InputFinding;

function readDocument(document: Document, file: string, named: boolean, checkSize: (value: unknown) => void): Found[] {
  const lineAt = lineFinder(document);
  const locate = (path: FieldPath): Location => ({ file, named, lineOf: (field = []) => lineAt([...path, ...field]) });
  try {
    const values = parseDocument(document);
    checkSize(values);
    return hasAny(values, (part) => isObject(part) && KEY_OF_A_PLACEHOLDER in part)
      ? [{ ...TEMPLATE, location: locate([0]), leftOut: objectInTemplate(document.text) }]
      : objectsIn(values, [], locate);
  } catch (error) {
    const { text, firstLine } = document;
    const line = error instanceof YamlError ? error.line : firstLine;
    const location = atLine(file, named, line);
    const message = messageOf(error);
    const leftOut = objectInTemplate(text);
    const isTemplate = isTemplateSyntax(text, line - firstLine);
    if (named) return [{ code: 'syntax', message: isTemplate ? TEMPLATE.message : message, location }];
    const unparsed = mayHoldWorkload(text) ? 'workload' : 'other';
    if (isTemplate) return [{ ...TEMPLATE, location, leftOut, unparsed }];
    const code = mayBeRead(text) ? 'syntax' : 'no-object';
    return [{ code, message, location, leftOut, unparsed }];
  }
}

function objectsIn(value: unknown, path: FieldPath, locate: (path: FieldPath) => Location): Found[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => objectsIn(item, [...path, index], locate));
  if (!isObject(value)) return [];
  const { apiVersion, kind, items } = value;
  if (Array.isArray(items) && (typeof kind !== 'string' || /list$/i.test(kind))) {
    // The items of a DeploymentList do not repeat their kind.
    const itemKind = typeof kind === 'string' && kind.slice(0, -'List'.length);
    const type = itemKind ? { apiVersion, kind: itemKind } : {};
    const typed = items.map((item) => (isObject(item) ? { ...type, ...item } : item));
    return objectsIn(typed, [...path, 'items'], locate);
  }
  const location = locate(path);
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') return withoutType(value, location);
  const metadata = isObject(value.metadata) ? value.metadata : {};
  const object = { ...value, metadata: { ...metadata, name: metadata.name ?? metadata.generateName } } as Manifest;
  return [{ object, location }];
}

/** Reports a missing apiVersion or kind. Helm values may have a spec too, but no targetRef and no metadata.name. */
function withoutType(value: Record<string, unknown>, location: Location): InputFinding[] {
  const { apiVersion, kind, metadata, spec } = value;
  const isVpa = String(apiVersion).startsWith(VPA_GROUP) || (isObject(spec) && 'targetRef' in spec);
  const miscased =
    Object.keys(value).filter((key) => /^(?:apiVersion|kind)$/i.test(key)).length === 2 &&
    !('kind' in value && 'apiVersion' in value);
  if (!isVpa && !miscased && !(isObject(metadata) && spec !== undefined)) return [];
  const isMeant = isVpa || miscased || location.named || (isObject(metadata) && 'name' in metadata);
  const message = `the object has no ${typeof kind === 'string' ? 'apiVersion' : 'kind'}${miscased ? ' in that letter case' : ''}`;
  const unparsed = mayHoldWorkload(JSON.stringify(value)) ? 'workload' : undefined;
  return [isMeant ? { code: 'no-type', message, location, unparsed } : { code: 'no-object', message, location }];
}
