import { isAbsolute, relative, sep } from 'node:path';
import { nameOf } from '../../kube/owner.ts';
import { refTo } from '../../kube/template.ts';
import { STANDARD_INPUT_NAME } from '../../offline/files.ts';
import { toPath } from '../../offline/input.ts';
import { type Finding, type Weight, weightOf } from '../../survey/finding.ts';
import { VERSION } from '../../version.ts';
import { githubMessage, githubProperty, sarifText } from '../escape.ts';
import { labelled } from '../terminal.ts';

/** A finding as it is shown. An `error` is one that fails this run. */
export interface Shown {
  readonly code: Finding['code'];
  readonly severity: 'error' | 'warning' | 'note';
  /** A `fault` is an error only under `--strict`. */
  readonly weight: Weight;
  readonly message: string;
  readonly fix?: string;
  readonly namespace?: string;
  readonly object?: string;
  readonly field?: string;
  readonly file?: string;
  readonly line?: number;
}

/** Overlays repeat what is wrong in their base, and that is shown once. */
export function toShownAll(findings: readonly Finding[], strict = false): Shown[] {
  const shown = findings.map((each) => toShown(each, strict));
  return [...new Map(shown.map((each) => [`${each.file}:${each.line} ${each.message}`, each])).values()];
}

const SEVERITIES = { invalid: 'error', fault: 'warning', warning: 'warning', note: 'note' } as const;

function toShown({ code, message, fix, object, field, location, ...rest }: Finding, strict: boolean): Shown {
  const weight = weightOf({ code, ...rest });
  return {
    code,
    severity: strict && weight === 'fault' ? 'error' : SEVERITIES[weight],
    weight,
    message,
    fix,
    namespace: object?.metadata.namespace,
    object: object && nameOf(refTo(object)),
    field,
    file: location?.file,
    line: location?.lineOf(toPath(field)),
  };
}

/** A message for the user, with its location and its fix if it has them. */
export interface Remark {
  readonly code: string;
  readonly where?: string;
  readonly message: string;
  readonly fix?: string;
}

export function sentenceOf({ where, message, fix }: Omit<Remark, 'code'>): string {
  return [where, message, fix].filter(Boolean).join(': ');
}

export function located(finding: Shown): Remark {
  return { ...finding, where: finding.file && `${finding.file}:${finding.line}` };
}

const LOOKS = {
  note: ['Note', undefined],
  warning: ['Warning', 'yellow'],
  error: ['Invalid', 'red'],
} as const;

/** The errors come last, where the end of a log shows them. */
export function findingsAsText(findings: readonly Shown[]): string[] {
  const lines = Object.entries(LOOKS).flatMap(([severity, [label, style]]) =>
    withoutRoutine(findings.filter((each) => each.severity === severity)).map((each) =>
      labelled(label, sentenceOf(each), style),
    ),
  );
  return lines.length > 0 ? ['', ...lines] : [];
}

/** The codes that a repository has dozens of. Many findings of one code become one line, so as not to bury faults. */
const ROUTINE = { 'no-object': 'hold no Kubernetes object', patch: 'are Kustomize patches' };
const MOST_ROUTINE = 5;

function withoutRoutine(findings: readonly Shown[]): Remark[] {
  const many = Object.entries(ROUTINE).flatMap(([code, what]) => {
    const { length } = findings.filter((each) => each.code === code);
    return length > MOST_ROUTINE ? { code, message: `${length} files ${what}: -o json lists them` } : [];
  });
  return [...many, ...findings.filter((each) => !many.some(({ code }) => code === each.code)).map(located)];
}

/** GitHub annotations and SARIF need a path from the repository's root, taken to be the working directory. */
function inRepository(file: string | undefined): string | undefined {
  if (!file || file === STANDARD_INPUT_NAME) return undefined;
  return (isAbsolute(file) ? relative('.', file) : file.replace(/^\.[/\\]/, '')).replaceAll(sep, '/');
}

/** GitHub Actions workflow commands. Write them straight to stdout, because `print` would escape them. */
export function asGithub(findings: readonly Shown[]): string {
  const commands = findings.map((finding) => {
    const { severity, code, line } = finding;
    const file = inRepository(finding.file);
    const place = file ? `file=${githubProperty(file)},line=${line},` : '';
    return `::${severity === 'note' ? 'notice' : severity} ${place}title=${code}::${githubMessage(sentenceOf(finding))}\n`;
  });
  return commands.join('');
}

export function asSarif(findings: readonly Shown[]): object {
  const results = findings.map((finding) => {
    const { code, severity, line, namespace, object } = finding;
    // GitHub refuses a whole upload for one result with no file, so standard input is given a name.
    const file = finding.file && (inRepository(finding.file) ?? 'standard-input');
    const uri = file?.split('/').map(encodeURIComponent).join('/');
    const location = {
      physicalLocation: uri && { artifactLocation: { uri }, region: { startLine: line } },
      logicalLocations: object && [{ fullyQualifiedName: `${namespace}/${object}`, kind: 'resource' }],
    };
    return { ruleId: code, level: severity, message: { text: sarifText(sentenceOf(finding)) }, locations: [location] };
  });
  const rules = [...new Set(findings.map(({ code }) => code))].map((id) => ({ id }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'vpa-webhook', version: VERSION, rules } }, results }],
  };
}
