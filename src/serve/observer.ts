import { admissionLog } from '../telemetry/admission-log.ts';
import type { Log } from '../telemetry/log.ts';
import type { Observer } from '../telemetry/observer.ts';
import { errorFields } from '../telemetry/stack.ts';

/** Counts every request, and logs those that `verbosity` asks for. */
export function serveObserver(verbosity: number, log: Log, metrics: Observer): Observer {
  const write = admissionLog(log);
  const crashed: Observer['crashed'] = (error) => {
    metrics.crashed(error);
    log('error', 'crashed', errorFields(error));
  };
  const admitted: Observer['admitted'] = (request, verdict, timing) => {
    try {
      metrics.admitted(request, verdict, timing);
      if (verdict.failure || verbosity >= (verdict.subject === 'probe' ? 5 : 1)) {
        write(request, verdict, timing);
      }
    } catch (error) {
      // This runs after the response was sent, so an uncaught error here would end the process.
      crashed(error);
    }
  };
  return {
    // The pod need not wait for its metrics and its log line.
    admitted: (request, verdict, timing) => setImmediate(admitted, request, verdict, timing),
    refused: (refusal) => {
      metrics.refused(refusal);
      log('warn', 'refused', refusal);
    },
    crashed,
  };
}
