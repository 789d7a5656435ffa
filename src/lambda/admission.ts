import { createAdmit } from '../admission/admit.ts';
import { connectByEnvironment } from '../cluster/access.ts';
import { ApiReads } from '../cluster/api.ts';
import { DEFAULT_TTL_MS, MAX_STALE_MS } from '../cluster/cache.ts';
import { LiveReader } from '../cluster/live-reader.ts';
import { DEFAULT_RATE } from '../cluster/rate-limit.ts';
import { DIGESTS_VARIABLE, toDigests } from '../http/token.ts';
import {
  type Environment,
  fromEnvironment,
  required,
  sizingFromEnvironment,
  toDuration,
  toPositive,
} from '../settings.ts';
import { cloudWatchObserver, embeddedMetrics } from '../telemetry/cloudwatch.ts';
import type { Log } from '../telemetry/log.ts';
import { type UrlHandler, urlHandler } from './adapter.ts';

/** The handler for a Function URL or an HTTP API. Rejects, and so fails the function's start, on a bad setting. */
export async function admissionHandler(env: Environment, log: Log): Promise<UrlHandler> {
  const digests = required(env, DIGESTS_VARIABLE, toDigests);
  const settings = sizingFromEnvironment(env);
  const ttlMs = fromEnvironment(env, 'CACHE_TTL', toDuration(0, MAX_STALE_MS)) ?? DEFAULT_TTL_MS;
  const rate = {
    qps: fromEnvironment(env, 'KUBE_API_QPS', toPositive) ?? DEFAULT_RATE.qps,
    burst: fromEnvironment(env, 'KUBE_API_BURST', toPositive) ?? DEFAULT_RATE.burst,
  };
  const reader = new LiveReader(new ApiReads(await connectByEnvironment(env), rate), { ttlMs });
  return urlHandler({
    admit: createAdmit(reader, settings),
    digests,
    observer: cloudWatchObserver(log, embeddedMetrics(env)),
  });
}
