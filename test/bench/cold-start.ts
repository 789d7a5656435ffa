import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cases.ts';
import { bundle, sha256, startFunction, urlEvent } from '../support/lambda.ts';
import { range, run, scratch } from '../support/processes.ts';
import { median } from './client.ts';

const BARE = `import https from 'node:https';
const options = { ca: process.env.CLUSTER_CA, headers: { authorization: 'Bearer admin' } };
https.get(process.env.CLUSTER_ENDPOINT + '/api/v1/namespaces/default', options, (response) =>
  response.resume().on('end', () => process.stderr.write(String(response.statusCode === 200))));`;

const LAMBDA = `import { handler } from './index.mjs';
const { body } = await handler(JSON.parse(process.env.EVENT));
process.stderr.write(String(body.includes('"patch":"')));`;

/** The bundle as it runs for EKS, with a signed token, against a script that makes one HTTPS call. */
export async function coldStart(plane, aws, review) {
  const directory = bundle('admission');
  const event = urlEvent('/token?timeout=5s', review);
  aws.accessEntries.set('bench', ['system:masters']);
  const env = {
    ...aws.environmentOf('bench'),
    WEBHOOK_TOKEN_SHA256: sha256('token'),
    CLUSTER_NAME: 'bench',
    CLUSTER_ENDPOINT: plane.server,
    CLUSTER_CA: plane.tls.cert,
    EVENT: JSON.stringify(event),
  };
  const time = async (name, code) => {
    writeFileSync(join(directory, name), code);
    const started = performance.now();
    const child = spawn(process.execPath, [join(directory, name)], { env, stdio: ['ignore', 'ignore', 'pipe'] });
    const [result] = await once(child.stderr, 'data');
    const ms = performance.now() - started;
    child.kill();
    await once(child, 'close');
    if (String(result) !== 'true') throw new Error(`${name}: ${result}`);
    return ms;
  };
  const [bare, lambda] = [[], []];
  for (const _ of range(101)) {
    bare.push(await time('bare.mjs', BARE));
    lambda.push(await time('lambda.mjs', LAMBDA));
  }

  const running = startFunction(directory, env);
  for (const _ of range(2000)) await running.invoke(event);
  await running.stop();
  return { bare: median(bare), lambda: median(lambda), warm: median(running.logs().map(({ ms }) => ms)) };
}

const READS = `
const [kubeconfig, how] = process.argv.slice(2);
const before = [performance.now(), process.memoryUsage.rss()];
const k8s = how === 'client' ? await import(process.env.CLIENT) : undefined;
const loaded = { loadMs: performance.now() - before[0], loadMiB: (process.memoryUsage.rss() - before[1]) / 2 ** 20 };
const https = await import('node:https');
const agent = new https.Agent({ keepAlive: true, ca: process.env.CA });
let read = () => new Promise((resolve) => https.get(process.env.URL, { agent, headers: { authorization: 'Bearer admin' } },
  async (response) => resolve(JSON.parse((await response.toArray()).join('')))));
if (k8s) {
  const config = new k8s.KubeConfig();
  config.loadFromFile(kubeconfig);
  const api = config.makeApiClient(k8s.CoreV1Api);
  read = () => api.listNamespacedLimitRange({ namespace: 'client' });
}
const times = [];
for (let count = 0; count < 200; count++) {
  const started = performance.now();
  await read();
  times.push(performance.now() - started);
}
const keepsDefault = 'default' in (await read()).items[0].spec.limits[0];
console.log(JSON.stringify({ ...loaded, p50: times.sort((a, b) => a - b)[100], keepsDefault }));
agent.destroy();`;

/** 201 reads of a LimitRange through @kubernetes/client-node, or through one kept-alive agent. */
export async function readsThrough(how, plane, proxy) {
  const file = join(scratch(), 'reads.mjs');
  writeFileSync(file, READS);
  const env = {
    CLIENT: `${ROOT}node_modules/@kubernetes/client-node/dist/index.js`,
    CA: plane.tls.cert,
    URL: `${proxy.url}/api/v1/namespaces/client/limitranges`,
  };
  const before = proxy.connections;
  const { stdout } = await run(process.execPath, [file, plane.kubeconfig('admin', proxy.url), how], { env });
  return { ...JSON.parse(stdout), connections: proxy.connections - before };
}
