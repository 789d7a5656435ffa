import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono/tiny';
import { compile } from 'zod/mini';
import { createAdmit } from '../admission/admit.ts';
import { connectByKubeconfig } from '../cluster/client/access.ts';
import { ApiReads } from '../cluster/client/api.ts';
import { ClusterWriter } from '../cluster/client/writer.ts';
import { LiveReader } from '../cluster/readers/live-reader.ts';
import { createApp } from '../http/app.ts';
import { drain, listen } from '../http/server.ts';
import { DIGESTS_VARIABLE, toDigests } from '../http/token.ts';
import { compileSchemasWith } from '../kube/schema.ts';
import { type Environment, fromEnvironment } from '../settings/environment.ts';
import { toNamespace } from '../settings/readers.ts';
import { admissionSettingsOf } from '../settings/sizing.ts';
import type { SettingsOf } from '../settings/table.ts';
import { batchedStdoutLog, stdoutLog } from '../telemetry/log.ts';
import { type PrometheusMetrics, prometheusMetrics } from '../telemetry/prometheus.ts';
import { followCertificate, onChange, readTls } from './certificates.ts';
import { keepVpas } from './enrol.ts';
import { undoFailedSizes } from './fallback.ts';
import { keepLease } from './heartbeat.ts';
import { serveObserver } from './observer.ts';
import { checkRegistration, configurationOf, type Registration, registerWithRetries } from './registration.ts';

/** Flags and values on the command line that have no effect. */
interface Ignored {
  readonly notices: readonly string[];
  readonly ignoredFlags: readonly string[];
}

/** Runs until `signal` aborts. Whatever can be wrong with a setting is found before the first line is logged. */
export async function serve(
  flags: SettingsOf<'serve'>,
  { notices, ignoredFlags }: Ignored,
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  const log = stdoutLog;
  const registration = registrationOf(flags, env);
  const { digests, namespaces, leaseNamespace } = registration;
  const tls = readTls(flags);
  const configuration = flags.registerWebhook ? configurationOf(registration) : undefined;
  const { connection } = await connectByKubeconfig('--kubeconfig', flags.kubeconfig ? [flags.kubeconfig] : []);
  const writer = new ClusterWriter(connection);

  const api = new ApiReads(connection, { qps: flags.kubeApiQps, burst: flags.kubeApiBurst });
  const admit = createAdmit(
    new LiveReader(api, { ttlMs: flags.cacheTtlSeconds, readAhead: true }),
    admissionSettingsOf(flags, namespaces, leaseNamespace),
  );
  compileSchemasWith(compile);
  const metrics = prometheusMetrics();
  const observer = serveObserver(flags.v, batchedStdoutLog(), metrics);
  const app = createApp({ admit, digests, observer }).get('/healthz', (c) => c.text('ok'));
  const reviews = https.createServer(tls, getRequestListener(app.fetch));
  const status = http.createServer(getRequestListener(statusApp(metrics).fetch));

  const host = flags.bindAddress || undefined;
  const port = await listen(reviews, { host, port: flags.port, hostSetting: '--bind-address', portSetting: '--port' });
  const metricsPort = await listen(status, {
    host: flags.address.host || host,
    port: flags.address.port,
    hostSetting: '--address',
    portSetting: '--address',
  });
  if (configuration) {
    await checkRegistration(writer, configuration);
    await registerWithRetries(writer, registration, log, signal);
  }

  log('info', 'listening', { port, metricsPort, registered: configuration?.metadata.name });
  if (!digests) log('warn', `${DIGESTS_VARIABLE} is not set, so whoever can reach the port can read recommendations`);
  if (ignoredFlags.length > 0) log('warn', 'these flags have no effect here', { flags: ignoredFlags });
  for (const notice of notices) log('warn', notice);
  followCertificate(flags, tls, reviews, metrics.registry, log);
  if (flags.reloadCert && configuration && flags.clientCaFile) {
    onChange([flags.clientCaFile], () => void registerWithRetries(writer, registration, log, signal));
  }
  const enforcing = flags.mode === 'enforce';
  if (enforcing) void keepLease(connection, registration, log, metrics.heartbeat, signal);
  const enrolling = enforcing && flags.manageVpas && keepVpas(connection, registration, log, signal);
  const undoing =
    enforcing && flags.fallback === 'auto' && undoFailedSizes(connection, registration, log, metrics, signal);

  if (!signal.aborted) await once(signal, 'abort');
  log('info', 'draining');
  await drain(reviews);
  await drain(status);
  // Let writes finish first, because a write whose socket is closed would be sent again.
  await Promise.all([enrolling, undoing]);
  connection.close();
}

function registrationOf(flags: SettingsOf<'serve'>, env: Environment): Registration {
  const ownNamespace = fromEnvironment(env, 'NAMESPACE', toNamespace) ?? 'kube-system';
  return {
    flags,
    digests: fromEnvironment(env, DIGESTS_VARIABLE, toDigests),
    namespaces: {
      only: flags.vpaObjectNamespace,
      except: flags.ignoredVpaObjectNamespaces,
    },
    ownNamespace,
    leaseNamespace: flags.statusLeaseNamespace || ownNamespace,
  };
}

function statusApp({ registry }: PrometheusMetrics): Hono {
  return new Hono()
    .get('/health-check', (c) => c.text('OK'))
    .get('/metrics', async (c) => c.body(await registry.metrics(), 200, { 'content-type': registry.contentType }));
}
