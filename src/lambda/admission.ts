import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { handle } from 'hono/aws-lambda';
import { createAdmit } from '../admission/admit.ts';
import { ApiReads } from '../cluster/client/api.ts';
import { LiveReader } from '../cluster/readers/live-reader.ts';
import { createApp } from '../http/app.ts';
import { DIGESTS_VARIABLE, toDigests } from '../http/token.ts';
import { type Environment, required, settingsFromEnvironment } from '../settings/environment.ts';
import { admissionSettingsOf, scopeOf } from '../settings/sizing.ts';
import { cloudWatchObserver, embeddedMetrics } from '../telemetry/cloudwatch.ts';
import type { Log } from '../telemetry/log.ts';
import { VERSION } from '../version.ts';
import { connectByEnvironment } from './connect.ts';

/** The handler for a Function URL or an HTTP API. Rejects, and so fails the function's start, on a bad setting. */
export async function admissionHandler(env: Environment, log: Log): Promise<ReturnType<typeof handle>> {
  const digests = required(env, DIGESTS_VARIABLE, toDigests);
  const settings = settingsFromEnvironment('admission', env, (notice) => log('warn', notice));
  const api = new ApiReads(await connectByEnvironment(env), { qps: settings.kubeApiQps, burst: settings.kubeApiBurst });
  const reader = new LiveReader(api, { ttlMs: settings.cacheTtlSeconds });
  const admission = admissionSettingsOf(settings, scopeOf(settings));
  // The installer must know that its probe reached this version, and not the alias's earlier one.
  const functionVersion = env.AWS_LAMBDA_FUNCTION_VERSION ?? '$LATEST';
  const self = { version: VERSION, settings: { ...admission.self?.settings, functionVersion } };
  return handle(
    createApp({
      admit: createAdmit(reader, { ...admission, self }),
      digests,
      observer: cloudWatchObserver(log, embeddedMetrics(env)),
      receivedAt: (c) => (c.env as Partial<APIGatewayProxyEventV2>).requestContext?.timeEpoch,
    }),
  );
}
