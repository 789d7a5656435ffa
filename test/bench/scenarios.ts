// Each scenario gets the plane, the proxy and one build, and resolves with its figures by name.
import { setTimeout as sleep } from 'node:timers/promises';
import { review } from '../support/objects.ts';
import { inParallel, range } from '../support/processes.ts';
import { bytesOf, roundTripsOf } from '../support/proxy.ts';
import { startRig } from '../support/rig.ts';
import { keptAlive, send } from '../support/tls.ts';
import { podSender, probeLease } from '../support/webhook.ts';
import { median } from './client.ts';
import { launch } from './servers.ts';

const isSized = ({ response }) => atob(response.patch ?? '').includes('"300m"');
const countUnsized = (answers) => answers.filter((each) => !isSized(each)).length;

async function timed(work) {
  const started = performance.now();
  return { result: await work(), ms: performance.now() - started };
}

/** With no cache, unless `env` says otherwise, so that each call is a miss. And with no limit: calls come back to back. */
function rigOf({ plane, proxy, directory, node }, { env, ...options } = {}) {
  const settings = { CACHE_TTL: '0s', KUBE_API_QPS: '100000', ...env };
  return startRig(plane, {
    user: 'admission',
    through: proxy.url,
    directory,
    node,
    warm: 1,
    env: settings,
    ...options,
  });
}

/** The medians of `count` calls, one after another. */
async function calls({ proxy }, rig, body, count) {
  const all = await inParallel(range(count), 1, () => proxy.during(() => timed(() => rig.review(body))));
  const of = (figure) => median(all.map(figure));
  return {
    ms: of(({ result }) => result.ms),
    reads: of(({ requests }) => requests.length),
    trips: of(({ requests }) => roundTripsOf(requests)),
    bytes: of(({ requests }) => bytesOf(requests)),
  };
}

export async function misses(setting, few) {
  const { plane, proxy } = setting;
  const options = {
    agent: keptAlive(plane.tls),
    headers: { authorization: 'Bearer admin' },
  };
  const reads = await inParallel(range(50), 1, () => timed(() => send(`${proxy.url}/api/v1/namespaces/few`, options)));
  const [rig, cached] = [await rigOf(setting), await rigOf(setting, { env: { CACHE_TTL: '1m' } })];
  const miss = await calls(setting, rig, few, 100);
  const lonely = few.replaceAll('"namespace":"few"', '"namespace":"default"');
  const [first, later] = [await calls(setting, rig, lonely, 1), await calls(setting, rig, lonely, 9)];
  const probe = await calls(setting, rig, JSON.stringify(review(probeLease(), { dryRun: true })), 20);
  const hit = await calls(setting, cached, few, 500);
  await Promise.all([rig.close(), cached.close()]);
  return {
    'one bare read: ms': median(reads.map(({ ms }) => ms)),
    'a hit: ms': hit.ms,
    'a miss: round trips': miss.trips,
    'a miss: reads': miss.reads,
    'a miss: ms': miss.ms,
    'a miss: against one bare read': miss.ms / median(reads.map(({ ms }) => ms)),
    'no VPA: reads of the first pod': first.reads,
    'no VPA: reads of a later miss': later.reads,
    'a probe: reads': probe.reads,
    'a probe: ms': probe.ms,
  };
}

export async function deadSockets(setting, few) {
  const rig = await rigOf(setting, { warm: 12, spread: true });
  const twelve = () => inParallel(range(12), 1, () => timed(() => rig.review(few)));
  await twelve();
  setting.proxy.blackHole();
  const answers = await twelve();
  await rig.close();
  return {
    'dead sockets: unsized of 12': countUnsized(answers.map(({ result }) => result)),
    'dead sockets: slowest, ms': Math.max(...answers.map(({ ms }) => ms)),
  };
}

export async function crowd(setting, few, many, name) {
  const rig = await rigOf(setting);
  const [small, large] = [await calls(setting, rig, few, 3), await calls(setting, rig, many, 7)];
  await rig.close();
  return {
    [`${name}: round trips`]: large.trips,
    [`${name}: ms`]: large.ms,
    [`${name}: kB`]: large.bytes / 1000,
    [`${name}: bytes, against 3 VPAs`]: large.bytes / small.bytes,
  };
}

export async function twentyAtOnce(setting, many) {
  const rig = await rigOf(setting, { warm: 20 });
  const twenty = () => Promise.all(range(20).map(() => timed(() => rig.review(many))));
  const answers = [...(await twenty()), ...(await twenty())];
  await rig.close();
  return {
    '20 at once among 1,000 VPAs: unsized of 40': countUnsized(answers.map(({ result }) => result)),
    '20 at once among 1,000 VPAs: slowest, ms': Math.max(...answers.map(({ ms }) => ms)),
  };
}

/** `serve` with its defaults, and a way to send it a pod. */
async function serveOf({ plane, proxy, cli }, few) {
  const server = await launch(cli, plane, few, [`--kubeconfig=${plane.kubeconfig('admission', proxy.url)}`]);
  const size = podSender(`https://127.0.0.1:${server.port}`, plane.tls);
  await size.connect(500);
  return { size, stop: server.stop };
}

export async function burst(setting, few, pods, timeout, how) {
  const { size, stop } = await serveOf(setting, few);
  const { result, requests } = await setting.proxy.during(() =>
    timed(() => Promise.all(pods.map((pod) => size(pod, timeout)))),
  );
  await stop();
  const name = `500 new workloads in ${timeout}, ${how}`;
  return {
    [`${name}: unsized`]: countUnsized(result.result),
    [`${name}: reads`]: requests.length,
    [`${name}: ms`]: result.ms,
  };
}

/** Made-up namespaces and kinds come at up to 600 a second, which leaves this process time to be the proxy too. */
export async function flood(setting, few, pods) {
  const { size, stop } = await serveOf(setting, few);
  const [{ metadata }] = pods;
  let [sent, flooding] = [0, true];
  const madeUp = (index) =>
    index % 2
      ? { namespace: `made-up-${index}` }
      : { ownerReferences: [{ ...metadata.ownerReferences[0], apiVersion: `made-up-${index}.example.com/v1` }] };
  const callers = range(300).map(async () => {
    while (flooding)
      await Promise.all([size({ ...pods[0], metadata: { ...metadata, ...madeUp(sent++) } }, '5s'), sleep(500)]);
  });
  const answers = await inParallel(pods.slice(1, 20), 4, (pod) => timed(() => size(pod, '5s')));
  flooding = false;
  await Promise.all(callers);
  await stop();
  return {
    'a flood: unsized of 19 real pods': countUnsized(answers.map(({ result }) => result)),
    'a flood: their median, ms': median(answers.map(({ ms }) => ms)),
  };
}
