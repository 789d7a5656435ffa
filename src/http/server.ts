import type { Server } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { Server as TlsServer } from 'node:tls';
import { SettingError } from '../errors.ts';

// Longer than the API server's idle timeout, so that it never sends a request on a connection that we are closing.
const KEEP_ALIVE_MS = 120_000;

/** The longest that the API server waits for a webhook. */
const MAX_DRAIN_MS = 30_000;

const EXPLANATIONS: Readonly<Record<string, string>> = {
  EADDRINUSE: 'another process has that port',
  EACCES: 'this user may not use that port',
  EADDRNOTAVAIL: 'this machine does not have that address',
};

/** Connections that have had no request. The API server opens spare ones, which Node does not close as idle. */
const unused = new WeakMap<Server, Set<Socket>>();

function trackUnused(server: Server): void {
  const sockets = new Set<Socket>();
  unused.set(server, sockets);
  server.on(server instanceof TlsServer ? 'secureConnection' : 'connection', (socket: Socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  server.prependListener('request', ({ socket }) => sockets.delete(socket));
}

export interface Listening {
  readonly host?: string;
  readonly port: number;
  /** The names of the settings that the error message cites if listening fails. */
  readonly hostSetting: string;
  readonly portSetting: string;
}

/** Resolves with the port, which is the system's choice if 0 was asked for. */
export function listen(server: Server, { host, port, hostSetting, portSetting }: Listening): Promise<number> {
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  trackUnused(server);
  return new Promise((resolve, reject) => {
    server.once('error', ({ code = '', message }: NodeJS.ErrnoException) => {
      const setting = code === 'EADDRINUSE' || code === 'EACCES' ? portSetting : hostSetting;
      reject(
        new SettingError(setting, `cannot listen on ${host ?? ''}:${port} (${code}): ${EXPLANATIONS[code] ?? message}`),
      );
    });
    server.listen({ host, port }, () => resolve((server.address() as AddressInfo).port));
  });
}

/** Stops accepting connections, and resolves once every in-flight request has been answered. */
export async function drain(server: Server): Promise<void> {
  server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
  const sweep = setInterval(() => {
    server.closeIdleConnections();
    for (const socket of unused.get(server) ?? []) socket.destroy();
  }, 50);
  const limit = setTimeout(() => server.closeAllConnections(), MAX_DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(sweep);
  clearTimeout(limit);
}
