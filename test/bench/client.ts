import { once } from 'node:events';
import { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createSecureContext } from 'node:tls';
import { range } from '../support/processes.ts';
import { send } from '../support/tls.ts';

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
export const median = (values) => quantile(values, 0.5);

/** The items `rounds` times over, forwards and backwards by turns, so that none always follows the same one. */
export const inTurns = (items, rounds) => range(rounds).flatMap((round) => (round % 2 ? items.toReversed() : items));

export function requestOf(body) {
  const headers = ['host: 127.0.0.1', 'content-type: application/json', `content-length: ${Buffer.byteLength(body)}`];
  return { body, bytes: Buffer.from(`POST /?timeout=10s HTTP/1.1\r\n${headers.join('\r\n')}\r\n\r\n${body}`) };
}

/** A `next` that goes round and round the reviews. */
export function cycle(reviews) {
  const requests = reviews.map(requestOf);
  return (index) => requests[index % requests.length];
}

/** One kept-alive connection. */
export async function caller(target) {
  const { call, close } = await (target.ordinary ? ordinaryClient(target) : leanClient(target));
  const size = async (request) => {
    const answer = await call(request);
    if (!answer.includes('"patch":"')) throw new Error(`The pod was not sized: ${answer}`);
  };
  return { call, size, close };
}

/** node:https, which costs about as much as the server that it calls. */
function ordinaryClient({ port, ca }) {
  const agent = new Agent({ keepAlive: true, secureContext: createSecureContext({ ca }) });
  const options = { method: 'POST', agent, headers: { 'content-type': 'application/json' } };
  const call = async ({ body }) => (await send(`https://127.0.0.1:${port}/?timeout=10s`, { body, ...options })).text;
  return { call, close: () => agent.destroy() };
}

/** A bare socket, which leaves nearly all of the machine to the server. */
async function leanClient({ port, ca }) {
  const socket = connect({ host: '127.0.0.1', port, ca }).setNoDelay().setEncoding('latin1');
  await once(socket, 'secureConnect');
  let received = '';
  let waiting;
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('data', (text) => {
    received += text;
    const start = received.indexOf('\r\n\r\n') + 4;
    const length = /content-length: (\d+)/i.exec(received)?.[1];
    if (start < 4 || (length ? received.length < start + Number(length) : !received.endsWith('0\r\n\r\n'))) return;
    waiting.resolve(received);
    received = '';
  });
  const call = (request) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      socket.write(request.bytes);
    });
  return { call, close: () => socket.destroy() };
}

/** Sixteen callers, whose connections last until the server stops. */
export const callersOf = (target) => Promise.all(range(16).map(() => caller(target)));

/** Milliseconds for each of `count` reviews, one after another. */
export async function latencies([{ size }], next, count) {
  const times = [];
  for (const index of range(count)) {
    const started = performance.now();
    await size(next(index));
    times.push(performance.now() - started);
  }
  return times;
}

/** Seconds for the callers to get `count` answers between them. `next` gives each request. */
export async function burst(callers, next, count) {
  const started = performance.now();
  let sent = 0;
  await Promise.all(
    callers.map(async ({ size }) => {
      while (sent < count) await size(next(sent++));
    }),
  );
  return (performance.now() - started) / 1000;
}

/** Latencies at a fixed rate. No review waits for an earlier one, so a stall counts for every pod that meets it. */
export async function steadyLoad(target, next, perSecond, seconds) {
  const idle = await Promise.all(range(32).map(() => caller(target)));
  const start = performance.now();
  const calls = [];
  for (const index of range(perSecond * seconds)) {
    await sleep(Math.max(0, start + (index * 1000) / perSecond - performance.now()));
    const started = performance.now();
    const call = async (connection) => {
      await connection.size(next(index));
      idle.push(connection);
      return performance.now() - started;
    };
    calls.push(idle.length > 0 ? call(idle.pop()) : caller(target).then(call));
  }
  const times = await Promise.all(calls);
  for (const { close } of idle) close();
  return times;
}
