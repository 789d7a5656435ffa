export type Level = 'info' | 'warn' | 'error';

/** Writes one event. `fields` must hold no token, no environment value and no whole object. */
export type Log = (level: Level, msg: string, fields?: object) => void;

export function jsonLog(write: (line: string) => void): Log {
  return (level, msg, fields) =>
    write(`${JSON.stringify({ time: new Date().toISOString(), level, msg, ...fields })}\n`);
}

export const stdoutLog: Log = jsonLog((line) => process.stdout.write(line));
