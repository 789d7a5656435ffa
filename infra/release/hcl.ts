/** A string, number, boolean or list, in which nothing is interpolated. */
export function literal(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  return JSON.stringify(value).replace(/([$%])\{/g, '$1$1{');
}

export function interpolation(expression: string): string {
  return `\${${expression}}`;
}

export const indent = (text: string): string => text.replace(/^(?=.)/gm, '  ');

/** `name = expression` lines, aligned as `tofu fmt` aligns them. */
export function attributes(expressions: Readonly<Record<string, string | undefined>>): string {
  const entries = Object.entries(expressions).filter(([, expression]) => expression !== undefined);
  const width = Math.max(...entries.map(([name]) => name.length));
  return entries.map(([name, expression]) => `${name.padEnd(width)} = ${expression}`).join('\n');
}

/** `heading { … }`, with an empty line between the parts. */
export function block(heading: string, ...parts: string[]): string {
  return `${heading} {\n${indent(parts.join('\n\n'))}\n}`;
}
