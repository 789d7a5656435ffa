export type Level = 'info' | 'warn' | 'error';

/** Writes one event. `fields` must hold no token, no environment value and no whole object. */
export type Log = (level: Level, msg: string, fields?: object) => void;

let stamp = { ms: 0, text: '' };

/** Formatting the time costs as much as the rest of a line, and a burst has many lines in each millisecond. */
function now(): string {
  const ms = Date.now();
  if (ms !== stamp.ms) stamp = { ms, text: new Date(ms).toISOString() };
  return stamp.text;
}

function toLine(level: Level, msg: string, fields: object = {}): string {
  const rest = JSON.stringify(fields).slice(1);
  return `{"time":"${now()}","level":"${level}","msg":${JSON.stringify(msg)}${rest === '}' ? '' : ','}${rest}\n`;
}

/** Writes at once, as a process that may be frozen must. */
export const stdoutLog: Log = (level, msg, fields) => void process.stdout.write(toLine(level, msg, fields));

const FLUSH_MS = 10;

/** Gathers lines for a moment and writes them together, so that a burst of pods costs few system calls. */
export function batchedStdoutLog(): Log {
  let pending = '';
  const flush = (): void => {
    if (pending) process.stdout.write(pending);
    pending = '';
  };
  process.on('exit', flush);
  return (level, msg, fields) => {
    if (!pending) setTimeout(flush, FLUSH_MS);
    pending += toLine(level, msg, fields);
  };
}
