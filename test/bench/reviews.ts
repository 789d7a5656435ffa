import { podWebhook } from '../support/injector.ts';
import { inParallel, until } from '../support/processes.ts';
import { serveHttps } from '../support/tls.ts';

/** The review that the API server sends for each pod, byte for byte. It holds much more than the pod's manifest. */
export async function recordReviews({ kube, tls }, pods) {
  let last;
  const recorder = await serveHttps(tls, ({ body }, response) => {
    last = body.toString();
    const { request, ...envelope } = JSON.parse(last);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ ...envelope, response: { uid: request.uid, allowed: true } }));
  });
  const record = async (pod) => {
    last = undefined;
    const { ok, body } = await kube.dryRun(pod);
    if (!ok) throw new Error(body.message);
    return last;
  };
  const configuration = await kube.create(podWebhook('recorder', { url: recorder.url, caBundle: tls.caBundle }));
  await until('the recorder', () => record(pods[0]));
  const reviews = await inParallel(pods, 1, record);
  await kube.remove(configuration);
  await until('the recorder to go', async () => !(await record(pods[0])));
  recorder.close();
  return reviews;
}
