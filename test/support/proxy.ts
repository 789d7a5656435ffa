import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { send, serveHttps } from './tls.ts';

/** Stands between the webhook and the API server. It records each request, and `fault` may answer in its place. */
export async function startProxy({ server, tls }) {
  const agent = new https.Agent({ keepAlive: true, ca: tls.cert });
  const state = { requests: [], connections: 0, delayMs: 0, fault: undefined };
  const used = new WeakSet();
  const listener = await serveHttps(tls, async (request, response) => {
    const { url, method, headers, body } = request;
    state.requests.push({
      method,
      url,
      path: url.split('?')[0],
      at: performance.now(),
      authorization: headers.authorization,
      reusedConnection: used.has(request.socket),
    });
    used.add(request.socket);
    delete headers['accept-encoding'];
    const forward = () => send(server + url, { method, headers, body, agent });
    if (state.delayMs > 0) await sleep(state.delayMs);
    const answer = (await state.fault?.(request, forward)) ?? (await forward());
    response
      .writeHead(answer.status, { 'content-type': 'application/json', ...answer.extraHeaders })
      .end(answer.text ?? '{}');
  });
  listener.server.on('secureConnection', () => state.connections++);
  return Object.assign(state, listener, {
    /** Refuses connections, as a cluster that is down does. */
    down: listener.close,
    up: () => new Promise((resolve) => listener.server.listen(listener.port, '127.0.0.1', resolve)),
    close: () => {
      listener.close();
      agent.destroy();
    },
  });
}
