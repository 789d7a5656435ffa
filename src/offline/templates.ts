import type { InputFinding } from './input.ts';

// Signs of text that Helm, Jinja or envsubst has yet to render.

export const TEMPLATE = {
  code: 'template',
  message: 'it is an unrendered template: render it, and pipe the result to -f -',
} as const satisfies InputFinding;

/** The finding for a value that cannot be read because it has a placeholder. */
export function templateFindingFor(value: unknown): InputFinding {
  const [, variable] = /\$\{(\w+)/.exec(JSON.stringify(value)) ?? [];
  const message = `the value of the variable ${variable} is in no file that can be read: fill it in, and pipe the result to -f -`;
  return variable ? { ...TEMPLATE, message } : TEMPLATE;
}

/** To YAML, `{{ name }}` is a mapping whose key is a mapping, and js-yaml turns such a key into this text. */
export const KEY_OF_A_PLACEHOLDER = '[object Object]';

export function hasPlaceholder(value: unknown): boolean {
  if (typeof value === 'string') return /\{[{%]|\$[{(A-Z]/.test(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(hasPlaceholder);
}

/** Whether template syntax is why `text` fails to parse at `line`. Braces in other comments or strings do not count. */
export function isTemplateSyntax(text: string, line: number): boolean {
  return text
    .split('\n')
    .some((each, index) => /^[ \t-]*(?:[\w./-]+: +)?\{[{%]/.test(each) || (index === line && hasPlaceholder(each)));
}

/** The `Kind/name` of the object in text that cannot be parsed, if a regular expression finds both. */
export function objectInTemplate(text: string): string[] {
  const kind = /^kind: +["']?(\w+)/m.exec(text)?.[1];
  const name = /^ {2}name: +["']?(\S+?)["']? *$/m.exec(text)?.[1];
  return kind && name ? [`${kind}/${name}`] : [];
}
