import type { ContainerStatus, Termination } from './stored-pod.ts';
import { HOUR_MS, MINUTE_MS } from './time.ts';

/** One finished run of a container. Times are in milliseconds, and zero if the status omits them. */
export interface EndedRun {
  readonly endedAt: number;
  readonly lastedMs: number;
  /** A signal ended the run, as after a failed liveness probe. The process did not exit by itself. */
  readonly wasKilled: boolean;
}

/** What the kubelet reports of one container. Times are in milliseconds since the epoch. */
export interface ContainerHealth {
  readonly name: string;
  readonly isReady: boolean;
  readonly restarts: number;
  /**
   * A container stays `creating` for ever if its memory limit is too small for the pod's sandbox. `cannot-create`
   * is an error from the runtime. `waiting` is anything else, such as an image that cannot be pulled.
   */
  readonly state: 'creating' | 'cannot-create' | 'running' | 'backing-off' | 'crashed' | 'completed' | 'waiting';
  /** When the container's current or last run began. */
  readonly startedAt?: number;
  /** The kubelet sometimes leaves this out, even after a restart. */
  readonly lastRun?: EndedRun;
  /** The most recent reported run that the OOM killer ended. */
  readonly oomKill?: EndedRun;
}

const RUNTIME_ERRORS = new Set(['CreateContainerError', 'RunContainerError', 'StartError', 'ContainerCannotRun']);

function stateOf({ state, lastState }: ContainerStatus): ContainerHealth['state'] {
  if (state?.running) return 'running';
  const reason = state?.terminated?.reason ?? state?.waiting?.reason ?? '';
  const isBackingOff = reason === 'CrashLoopBackOff';
  if (RUNTIME_ERRORS.has(isBackingOff ? (lastState?.terminated?.reason ?? '') : reason)) return 'cannot-create';
  if (state?.terminated) return state.terminated.exitCode === 0 && reason !== 'OOMKilled' ? 'completed' : 'crashed';
  if (isBackingOff) return 'backing-off';
  return reason === 'ContainerCreating' ? 'creating' : 'waiting';
}

/** The exit codes for SIGKILL and SIGTERM. */
const KILLED = [137, 143];

function toRun({ startedAt = 0, finishedAt = 0, exitCode = 0 }: Termination): EndedRun {
  return { endedAt: finishedAt, lastedMs: finishedAt - startedAt, wasKilled: KILLED.includes(exitCode) };
}

export function healthOf(name: string, status: ContainerStatus = {}): ContainerHealth {
  const ended = [status.state?.terminated, status.lastState?.terminated];
  const [last, killed] = [ended.find(Boolean), ended.find((each) => each?.reason === 'OOMKilled')];
  return {
    name,
    isReady: !!status.ready,
    restarts: status.restartCount ?? 0,
    state: stateOf(status),
    startedAt: status.state?.running?.startedAt ?? last?.startedAt,
    lastRun: last && toRun(last),
    oomKill: killed && toRun(killed),
  };
}

/** An older OOM kill says nothing about the size that a container needs now. */
const RECENT_OOM_MS = HOUR_MS;

export function wasRecentlyOomKilled(health: ContainerHealth | undefined, now: number): boolean {
  return !!health?.oomKill && now - (health.oomKill.endedAt || now) <= RECENT_OOM_MS;
}

/** The kubelet resets its restart backoff after a run of this length. */
const STABLE_RUN_MS = 10 * MINUTE_MS;
const JUST_RESTARTED_MS = MINUTE_MS;

/**
 * A container that keeps dying cycles through running, terminated and waiting, and with no probe it is ready while it
 * runs. So two deaths count as a crash loop until the container has stayed up for a minute. Pass `resizedAt`, so that
 * a restart which a resize caused does not count.
 */
export function isCrashLooping(container: ContainerHealth, now: number, resizedAt?: number): boolean {
  const { state, restarts, startedAt = now, lastRun, oomKill } = container;
  if (state === 'backing-off') return true;
  const deaths = restarts + (state === 'crashed' ? 1 : 0);
  const isDown = state === 'crashed' || (state === 'running' && now - startedAt < JUST_RESTARTED_MS);
  if (!isDown || deaths < 2 || (lastRun?.lastedMs ?? 0) >= STABLE_RUN_MS) return false;
  if (resizedAt === undefined || oomKill) return true;
  return lastRun ? lastRun.endedAt - lastRun.lastedMs > resizedAt : startedAt - resizedAt > JUST_RESTARTED_MS;
}
