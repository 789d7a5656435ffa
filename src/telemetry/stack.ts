import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { messageOf, toFailure } from '../errors.ts';

/**
 * Maps a stack trace to the source files. `--enable-source-maps` would do the same, but it parses every source map at
 * start-up, which slows each cold start.
 */
export function readableStack(stack: string | undefined): string | undefined {
  return stack?.replace(/(file:\/\/\S+\.mjs):(\d+):(\d+)/g, (frame, file: string, line: string, column: string) => {
    try {
      const map = new SourceMap(JSON.parse(readFileSync(new URL(`${file}.map`), 'utf8')));
      const origin = map.findOrigin(Number(line), Number(column));
      return 'fileName' in origin
        ? `${origin.fileName.replace(/^(\.\.\/)+/, '')}:${origin.lineNumber}:${origin.columnNumber}`
        : frame;
    } catch {
      return frame;
    }
  });
}

/** The log fields for an error. Only an unexpected internal error has a stack trace. */
export function errorFields(error: unknown): { error: string; stack?: string } {
  return { error: messageOf(error), stack: readableStack(toFailure(error).stack) };
}
