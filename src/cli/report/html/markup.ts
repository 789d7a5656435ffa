import { html as escaping } from 'hono/html';
import { printable } from '../../escape.ts';

export type Markup = ReturnType<typeof escaping>;

type Value = Markup | string | number | false | undefined | readonly Value[];

/** A template tag that escapes each string: HTML markup, and characters that hide or reorder others. */
export function html(strings: TemplateStringsArray, ...values: Value[]): Markup {
  const asText = (value: Value): unknown => {
    if (Array.isArray(value)) return value.map(asText);
    return typeof value === 'string' ? printable(value) : value;
  };
  return escaping(strings, ...values.map(asText));
}

/** Renders a sentence, with any text between backticks as `<code>`. */
export function prose(sentence: string): Markup {
  return html`${sentence.split(/`([^`]*)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part))}`;
}
