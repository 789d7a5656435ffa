import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { VERSION } from '../../src/version.ts';
import { ROOT } from '../support/cases.ts';
import { onControlPlane } from '../support/e2e.ts';
import { CHART, helm } from '../support/helm.ts';
import { scratch } from '../support/processes.ts';
import { has } from '../support/tools.ts';

const inVpa = (apiVersion, kind, name) => ({ apiVersion, kind, metadata: { name, namespace: 'vpa' } });
const DEPLOYMENT = inVpa('apps/v1', 'Deployment', 'vpa-webhook');
const SECRET = inVpa('v1', 'Secret', 'vpa-webhook-tls');
const CONFIGURATION = inVpa('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'zzz-vpa-webhook-helm');

/** A chart that makes Helm store what release 0.3.0 did: its defaults, and the objects that it rendered. */
function releasedChart({ cert, key }) {
  const chart = scratch();
  cpSync(`${ROOT}test/slow/released`, chart, { recursive: true });
  const file = join(chart, 'templates/objects.yaml');
  const filled = { CERTIFICATE: btoa(cert), PRIVATE_KEY: btoa(key), ISSUED: new Date().toISOString() };
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(/CERTIFICATE|PRIVATE_KEY|ISSUED/g, (name) => filled[name]),
  );
  return chart;
}

describe.runIf(has('helm'))('', () => {
  onControlPlane(
    'a Helm release of 0.3.0',
    (plane) => {
      beforeAll(() => plane.kube.namespace('vpa'));

      async function must(verb, ...args) {
        const { code, stderr } = await helm([verb, 'vpa-webhook', ...args, '--namespace=vpa'], {}, plane.kubeconfig());
        expect([code, stderr]).toEqual([0, '']);
      }
      async function installed() {
        const { metadata, spec } = await plane.kube.get(DEPLOYMENT);
        const { webhooks } = await plane.kube.get(CONFIGURATION);
        const roles = await plane.kube.list('rbac.authorization.k8s.io/v1', 'ClusterRole');
        return {
          uid: metadata.uid,
          replicas: spec.replicas,
          args: spec.template.spec.containers[0].args,
          image: spec.template.spec.containers[0].image,
          certificate: (await plane.kube.get(SECRET)).data,
          clientConfigs: webhooks.map(({ clientConfig }) => clientConfig),
          failurePolicies: webhooks.map(({ failurePolicy }) => failurePolicy),
          roles: roles.map((role) => role.metadata.name).filter((name) => name.startsWith('vpa-webhook')),
        };
      }

      // Helm 3 applies on the client's side, and Helm 4 on the server's.
      test.for([
        ['--server-side=false', '--reuse-values'],
        ['--server-side=true', '--reset-then-reuse-values'],
      ])(
        'keeps its settings and its certificate through an upgrade with %s %s, and rolls back',
        async ([side, reuse]) => {
          const chart = releasedChart(plane.tls);
          await must('install', chart, side, `--values=${chart}/given.yaml`);
          const before = await installed();

          await must('upgrade', CHART, side, reuse);
          expect(await installed()).toEqual({
            ...before,
            image: `registry.example/vpa-webhook:${VERSION}`,
            failurePolicies: ['Ignore', 'Fail'],
            roles: expect.arrayContaining([...before.roles, 'vpa-webhook-fallback', 'vpa-webhook-lease']),
          });

          await must('rollback');
          expect(await installed()).toEqual(before);
          await must('uninstall');
        },
      );
    },
    // The configuration names the Service, so its address must be on loopback.
    { flags: ['--service-cluster-ip-range=127.78.0.0/24'] },
  );
});
