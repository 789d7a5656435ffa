import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch, start, until } from '../support/processes.ts';
import { CLI, serveFlags } from '../support/webhook.ts';
import { caller, latencies, median, quantile, requestOf, throughput } from './client.ts';
import { bodyOf } from './cluster.ts';

const { UPSTREAM } = process.env;
export const SERVERS = UPSTREAM ? ['serve', 'upstream'] : ['serve'];

/** Starts a server with default logging, to a file. `startMs` ends with its first sized pod. */
export async function launch(name, plane, pod, extraFlags = []) {
  const { flags, port } = await serveFlags(plane);
  const log = openSync(join(scratch(), 'log'), 'w');
  const options = { stdio: ['ignore', log, log] };
  const target = { port, ca: plane.tls.cert };
  const request = requestOf(bodyOf(pod));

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

/** The median of five rounds, in each of which every server is started, warmed and loaded in turn. */
export async function compareServers(plane, pods) {
  const requests = pods
    .filter((_, index) => index % 10 === 0)
    .slice(0, 20)
    .map((pod) => requestOf(bodyOf(pod)));
  const next = (index) => requests[index % requests.length];
  const rounds = Object.fromEntries(SERVERS.map((name) => [name, []]));
  for (let round = 0; round < 5; round++) {
    for (const name of round % 2 ? SERVERS.toReversed() : SERVERS) {
      const server = await launch(name, plane, pods[0]);
      await throughput(server, next, 8000);
      const load = async (target) => {
        const times = await latencies(target, requests, 3000);
        return [median(times), quantile(times, 0.99), await throughput(target, next, 10_000)];
      };
      const [p50, p99, rate] = await load({ ...server, ordinary: true });
      const [leanP50, leanP99, leanRate] = await load(server);
      rounds[name].push({
        start: server.startMs,
        memory: server.mebibytes(),
        p50,
        p99,
        rate,
        leanP50,
        leanP99,
        leanRate,
      });
      await server.stop();
    }
  }
  const medians = (all) =>
    Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((each) => each[key]))]));
  return Object.fromEntries(SERVERS.map((name) => [name, medians(rounds[name])]));
}
