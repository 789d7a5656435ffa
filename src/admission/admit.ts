import { isUpdater } from '../vpa/running/updater-user.ts';
import { isEnforcing, type SizingOptions, VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';
import { admitPod } from './admit-pod.ts';
import { answeringProbes } from './answer-probe.ts';
import type { SelfDescription } from './probe.ts';
import type { ClusterReader } from './reader.ts';
import type { AdmissionRequest } from './review.ts';
import { inScope, type NamespaceScope } from './scope.ts';
import { type Admit, failClosed, failOpen, type Verdict } from './verdict.ts';

export interface AdmissionSettings extends SizingOptions {
  readonly namespaces?: NamespaceScope;
  readonly self?: SelfDescription;
}

/** `answeringProbes` handles probes, so they never reach `dispatch`. */
type Subject = Exclude<Verdict['subject'], 'probe'>;

export function createAdmit(reader: ClusterReader, settings: AdmissionSettings): Admit {
  const admit: Admit = async (request, deadline) => {
    const subject = subjectOf(request);
    const answer = dispatch(subject, request, reader, settings, deadline);
    if (subject !== 'eviction' && subject !== 'resize')
      return answer.catch((error: unknown) => failOpen(subject, error));
    return { ...(await answer.catch((error: unknown) => failClosed(subject, error))), pod: request.name };
  };
  return answeringProbes(admit, reader, settings);
}

async function dispatch(
  subject: Subject,
  request: AdmissionRequest,
  reader: ClusterReader,
  settings: AdmissionSettings,
  deadline: number,
): Promise<Verdict> {
  const { namespaces = {}, policies } = settings;
  const { namespace = '' } = request;
  const skip = (reason: string): Verdict => ({ subject, outcome: 'skipped', reason });
  // The code for other kinds is imported on demand, because most cold starts delay the creation of a pod.
  switch (subject) {
    case 'Pod':
      if (!inScope(namespaces, namespace)) return skip('namespace-ignored');
      if (policies?.mode === 'off') return skip('mode-off');
      return admitPod(request.object, namespace, reader, settings, deadline, request.maxBytes);
    case 'VPA':
      return (await import('./admit-vpa.ts')).admitVpa(request, settings);
    case 'eviction':
    case 'resize': {
      // Our configuration's match condition checks the user too, but a configuration that a user wrote may lack it.
      if (!isUpdater(request.userInfo?.username, settings)) return skip('not-the-updater');
      if (!isEnforcing(settings)) return skip(`mode-${policies?.mode}`);
      const reading = { namespace, reader, context: { deadline, stale: [] } };
      const { admitUpdater } = await import('./admit-updater.ts');
      return admitUpdater(subject, request, inScope(namespaces, namespace), reading, settings);
    }
    case 'unknown':
      return skip('not-handled');
  }
}

const CALLS_ON_PODS = new Map<string, Subject>([
  ['CREATE', 'Pod'],
  ['CREATE eviction', 'eviction'],
  ['UPDATE resize', 'resize'],
]);

function subjectOf(request: AdmissionRequest): Subject {
  const {
    resource: { group = '', resource },
    subResource,
    operation,
  } = request;
  if (group === '' && resource === 'pods')
    return CALLS_ON_PODS.get(`${operation} ${subResource ?? ''}`.trim()) ?? 'unknown';
  if (subResource) return 'unknown';
  if (group === VPA_GROUP && resource === VPA_PLURAL && (operation === 'CREATE' || operation === 'UPDATE'))
    return 'VPA';
  return 'unknown';
}
