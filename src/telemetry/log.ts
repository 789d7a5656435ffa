export type Level = 'info' | 'warn' | 'error';

/** Writes one log line. `fields` must contain no token, no environment value and no whole Kubernetes object. */
export type Log = (level: Level, msg: string, fields?: object) => void;

function logTo(write: (line: string) => unknown): Log {
  return (level, msg, fields) =>
    write(`${JSON.stringify({ time: new Date().toISOString(), level, msg, ...fields })}\n`);
}

export const stdoutLog: Log = logTo((line) => process.stdout.write(line));

/** Writes the lines of one turn of the event loop together, which saves a system call for each pod of a burst. */
export function batchedStdoutLog(): Log {
  const lines: string[] = [];
  return logTo((line) => {
    if (lines.push(line) === 1) setImmediate(() => process.stdout.write(lines.splice(0).join('')));
  });
}
