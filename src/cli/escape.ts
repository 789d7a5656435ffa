// Escapes text from a file or a cluster, so that no output format can take it for a command or for markup.

/**
 * Invisible text, and commands to a terminal or a CI log: control and format characters, line separators, the
 * `[` of `##[error]`, `##vso[` and `##teamcity[`, and the `::` that begins a command of GitHub Actions.
 */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|\[(?<=##[a-z]{0,16}\[)|:(?=:)(?<=^\s*:)/giu;

const hex = (code: number, digits: number): string => code.toString(16).padStart(digits, '0');

function asUnicodeEscapes(text: string): string {
  return text.replace(/[\s\S]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);
}

/** Escapes text for one line of a terminal or a log. Text that is already printable is unchanged. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (found) =>
    found < '\u0100' ? `\\x${hex(found.charCodeAt(0), 2)}` : asUnicodeEscapes(found),
  );
}

/** JSON that parses to the same value, and is as safe to show as printable text. */
export function printableJson(value: unknown): string {
  // Any line break left is indentation, because JSON.stringify has escaped those in strings.
  return JSON.stringify(value, null, 2).replace(UNSAFE, (found) => (found === '\n' ? found : asUnicodeEscapes(found)));
}

/** Escapes the message of a GitHub Actions workflow command. */
export function githubMessage(text: string): string {
  return printable(text).replaceAll('%', '%25');
}

/** Escapes the value of a property of a GitHub Actions workflow command. */
export function githubProperty(text: string): string {
  return githubMessage(text).replace(/[:,]/g, encodeURIComponent);
}

/** SARIF reads `[text](url)` as a link, and `{0}` as a placeholder. */
export function sarifText(text: string): string {
  return printable(text)
    .replace(/[\\[\]]/g, '\\$&')
    .replace(/[{}]/g, '$&$&');
}
