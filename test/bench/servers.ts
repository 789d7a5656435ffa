import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { range, scratch, start, until } from '../support/processes.ts';
import { CLI, serveFlags } from '../support/webhook.ts';
import { caller, inTurns, latencies, median, quantile, requestOf, throughput } from './client.ts';

const { UPSTREAM } = process.env;
const SERVERS = UPSTREAM ? ['serve', 'upstream'] : ['serve'];
const SLICE = 2500;

/** Starts a server with default logging, to a file. `startMs` ends when it has sized the pod of `review`. */
export async function launch(name, plane, review, extraFlags = []) {
  const { flags, port } = await serveFlags(plane);
  const log = openSync(join(scratch(), 'log'), 'w');
  const options = { stdio: ['ignore', log, log] };
  const target = { port, ca: plane.tls.cert };
  const request = requestOf(review);

  const started = performance.now();
  const child =
    name === 'serve'
      ? start(process.execPath, [CLI, 'serve', ...flags, ...extraFlags], options)
      : start(
          UPSTREAM,
          flags.filter((flag) => !flag.startsWith('--bind-address')),
          options,
        );
  const firstPod = async () => {
    const { size, close } = await caller(target);
    await size(request).finally(close);
    return true;
  };
  await until(name, firstPod, 120_000, 5);
  const mebibytes = () => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024;
  return { ...target, startMs: performance.now() - started, mebibytes, stop: child.stop };
}

/** Every server on every cluster. They take turns in short slices, so that a host whose speed drifts favours none. */
export async function compareServers(clusters) {
  const tally = () => ({ times: [], reviews: 0, seconds: 0 });
  const entries = clusters.flatMap((cluster) =>
    SERVERS.map((name) => ({ name, cluster, starts: [], memory: [], ordinary: tally(), lean: tally() })),
  );
  for (const _ of range(5)) {
    await timeStarts(
      entries.filter(({ name }) => name === 'serve'),
      8,
    );
    await timeStarts(
      entries.filter(({ name }) => name === 'upstream'),
      1,
    );
    await load(entries);
  }
  const summary = ({ times, reviews, seconds }) => ({
    p50: median(times),
    p99: quantile(times, 0.99),
    rate: reviews / seconds,
  });
  return entries.map(({ name, cluster, starts, memory, ordinary, lean }) => ({
    name,
    replicaSets: cluster.pods.length,
    start: median(starts),
    memory: median(memory),
    ordinary: summary(ordinary),
    lean: summary(lean),
  }));
}

async function timeStarts(entries, rounds) {
  for (const { name, cluster, starts } of inTurns(entries, rounds)) {
    const server = await launch(name, cluster.plane, cluster.reviews[0]);
    starts.push(server.startMs);
    await server.stop();
  }
}

async function load(entries) {
  const running = [];
  for (const entry of entries) {
    const { plane, reviews } = entry.cluster;
    const [server, requests] = [await launch(entry.name, plane, reviews[0]), reviews.map(requestOf)];
    const next = (index) => requests[index % requests.length];
    await throughput(server, next, 8000);
    running.push({ entry, server, requests, next });
  }
  for (const { entry, server, requests, next } of inTurns(running, 4)) {
    for (const client of ['ordinary', 'lean']) {
      const [target, tally] = [{ ...server, ordinary: client === 'ordinary' }, entry[client]];
      // The rate comes first, so that it pays for the entries that expired while the others had their turn.
      tally.seconds += SLICE / (await throughput(target, next, SLICE));
      tally.reviews += SLICE;
      tally.times.push(...(await latencies(target, requests, 500)));
    }
  }
  for (const { entry, server } of running) {
    entry.memory.push(server.mebibytes());
    await server.stop();
  }
}
