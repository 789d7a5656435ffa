import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { type RequestContext, ResponseContext } from '@kubernetes/client-node/dist/gen/index.js';
import type { Session } from './connection.ts';

/** Sends a client-node request over our session. Its own sender cannot repeat a header, as `as-groups` needs. */
export async function sendOver(session: Session, call: RequestContext, signal: AbortSignal): Promise<ResponseContext> {
  const url = new URL(call.getUrl());
  const request = (url.protocol === 'http:' ? http : https).request(url, {
    method: call.getHttpMethod(),
    headers: { ...session.headers, ...call.getHeaders(), 'user-agent': 'vpa-webhook' },
    agent: session.agent,
    signal,
  });
  // An error after the response has started is reported when the body is read.
  request.on('error', () => {}).end(call.getBody());
  const [response] = (await once(request, 'response')) as [http.IncomingMessage];
  const body = await buffer(response).catch((error: unknown) => Promise.reject(signal.aborted ? signal.reason : error));
  return new ResponseContext(
    response.statusCode ?? 0,
    { 'content-type': response.headers['content-type'] ?? '' },
    { text: async () => body.toString(), binary: async () => body },
  );
}
