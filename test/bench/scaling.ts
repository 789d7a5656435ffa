import { setTimeout as sleep } from 'node:timers/promises';
import { mutationPolicy } from '../../src/manifests/mutation-policy.ts';
import { cpuOf, review } from '../support/objects.ts';
import { range, until } from '../support/processes.ts';
import { cli, configurationFor } from '../support/webhook.ts';
import { burst, callersOf, cycle, inTurns, latencies, median, quantile, requestOf, steadyLoad } from './client.ts';
import { recordReviews } from './reviews.ts';
import { launch } from './servers.ts';

/** What the API server is asked, with 20 ms added to each read. The pods are of three namespaces, the last with no VPA. */
export async function countReads(plane, proxy, pods) {
  const [first, second, lonely] = await recordReviews(plane, pods);
  const server = await launch('serve', plane, first, [`--kubeconfig=${plane.kubeconfig('admin', proxy.url)}`]);
  const callers = await callersOf(server);
  proxy.delayMs = 20;
  const during = async (review, work) => {
    const { namespace } = JSON.parse(review).request;
    const since = proxy.requests.length;
    const result = await work(cycle([review]));
    return {
      reads: proxy.requests.slice(since).filter(({ path }) => path.includes(`/${namespace}/`)).length,
      result,
    };
  };
  const miss = await during(second, (next) => latencies(callers, next, 1));
  const warm = await during(second, (next) => latencies(callers, next, 100));
  await sleep(5100);
  const cold = await during(second, (next) => burst(callers, next, 500));
  const none = await during(lonely, async (next) => {
    for (const index of range(100)) await callers[0].call(next(index));
  });
  proxy.delayMs = 0;
  await server.stop();
  return { miss: miss.reads, missMs: miss.result[0], warm: warm.reads, burst: cold.reads, none: none.reads };
}

/** Warm p50, and p99 at 200 reviews a second over twelve cache periods, for each set of pods. */
export async function crowdedNamespace(plane, sets) {
  const results = [];
  for (const pods of sets) results.push({ next: cycle(await recordReviews(plane, pods)), warm: [], steady: [] });
  const server = await launch('serve', plane, results[0].next(0).body);
  const callers = await callersOf(server);
  for (const { next } of results) await burst(callers, next, 8000);
  for (const { next, warm } of inTurns(results, 50)) warm.push(...(await latencies(callers, next, 200)));
  for (const { next, steady } of inTurns(results, 4)) {
    await latencies(callers, next, 100);
    steady.push(...(await steadyLoad(server, next, 200, 16)));
  }
  await server.stop();
  return results.map(({ warm, steady }) => ({ p50: median(warm), p99: quantile(steady, 0.99) }));
}

/**
 * Median memory in each 50,000 reviews: it rises and falls with garbage collection. Each review has an owner UID of
 * its own, so each is a new entry in the cache.
 */
export async function memoryOverOwners({ plane, pods, reviews }) {
  const server = await launch('serve', plane, reviews[0], ['--kube-api-qps=100000', '--kube-api-burst=100000']);
  const bodies = pods.map((pod) => JSON.stringify(review(pod)).split(pod.metadata.ownerReferences[0].uid));
  const callers = await callersOf(server);
  const samples = [];
  for (const step of range(40)) {
    const next = (index) => requestOf(bodies[(step * 5000 + index) % bodies.length].join(`uid-${step}-${index}`));
    await burst(callers, next, 5000);
    samples.push(server.mebibytes());
  }
  await server.stop();
  return range(4).map((quarter) => median(samples.slice(quarter * 10, quarter * 10 + 10)));
}

/** Median milliseconds to create a pod (a dry run), for each of `pods`, with each way of sizing it in turn. */
export async function podCreation(plane, pods) {
  const { kube } = plane;
  const server = await launch('serve', plane, JSON.stringify(review(pods[0])));
  const only = pods.map(({ metadata }) => metadata.namespace);
  const [definition, ...policy] = mutationPolicy('v1beta1', { only });
  await kube.create(definition);
  await until(
    'sync',
    async () =>
      (await cli(['sync', '--once', `--kubeconfig=${plane.kubeconfig()}`, `--namespaces=${only}`])).code === 0,
  );
  const webhook = configurationFor(plane, `https://127.0.0.1:${server.port}`, { namespaces: { only } });
  const ways = { none: [], webhook: [webhook], policy };

  const times = Object.fromEntries(Object.keys(ways).map((way) => [way, pods.map(() => [])]));
  const settled = (cpu) =>
    until(`pods of ${cpu}`, async () =>
      (await Promise.all(pods.map(kube.dryRun))).every(({ body }) => cpuOf(body) === cpu),
    );
  for (const [way, objects] of range(3).flatMap(() => Object.entries(ways))) {
    for (const object of objects) await kube.create(object);
    await settled(way === 'none' ? '100m' : '587m');
    for (const index of range(400).map((count) => count % pods.length)) {
      const started = performance.now();
      await kube.dryRun(pods[index]);
      times[way][index].push(performance.now() - started);
    }
    for (const object of objects) await kube.remove(object);
    await settled('100m');
  }
  await server.stop();
  const table = await kube.get({
    apiVersion: 'vpa-webhook.io/v1',
    kind: 'SizingTable',
    metadata: { name: 'vpa-webhook', namespace: only.at(-1) },
  });
  return {
    answers: Object.keys(table.answers).length,
    ...Object.fromEntries(Object.entries(times).map(([way, all]) => [way, all.map(median)])),
  };
}
