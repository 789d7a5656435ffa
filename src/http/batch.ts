import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';

/**
 * Starts together the requests that arrive in one turn of the event loop. They then go through each step side by side,
 * so that its code and data stay in the CPU's caches, and their answers leave together. A lone request waits for none.
 */
export function inBatches(listener: RequestListener): RequestListener {
  const arrived: [IncomingMessage, ServerResponse][] = [];
  const startAll = (): void => {
    for (const [request, response] of arrived.splice(0)) listener(request, response);
  };
  return (request, response) => {
    if (arrived.length === 0) setImmediate(startAll);
    arrived.push([request, response]);
  };
}
