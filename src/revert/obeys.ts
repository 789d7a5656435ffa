import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { commandFor } from '../doctor/outcome.ts';
import { failedWith } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import type { Pod } from '../kube/pod.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt, listAt, podFromTemplate } from '../kube/template.ts';
import { claimTemplatesOf } from '../survey/claims.ts';
import type { Workload } from '../survey/workload.ts';
import { isOurAnnotation } from '../vpa/annotations/annotations.ts';
import { RECORD_ANNOTATION } from '../vpa/annotations/record.ts';
import { type Left, left, rolloutCommand } from './remedies.ts';
import { changedPods } from './rollout.ts';

const RETRY_MS = 500;

const DISOBEYS =
  'a new pod would still be sized, so it was not restarted. Either locked-policies lists mode, or a GitOps tool has undone the annotation. `vpa-webhook pause` stops all sizing';

/** Waits until a dry run of the workload's next pod is left unsized. Gives the reason if that does not happen. */
export async function whyNotToRestart(
  writer: ClusterWriter,
  workload: Workload,
  deadline: number,
): Promise<Left | undefined> {
  try {
    while (await isStillSized(writer, workload)) {
      if (Date.now() > deadline) return left(DISOBEYS, commandFor('explain', workload));
      await sleep(RETRY_MS);
    }
    return undefined;
  } catch (error) {
    if (!failedWith(error, 'forbidden', 'refused')) throw error;
    const said = error.message.replace(/^.*?\(403\): /, '');
    return left(
      `a dry run of its new pod is refused (${said}). This command restarts it anyway`,
      rolloutCommand('restart', workload),
    );
  }
}

async function isStillSized(writer: ClusterWriter, workload: Workload): Promise<boolean> {
  const [changed] = changedPods(workload);
  try {
    const answer = changed && (await writer.dryRun(replacementOf(changed.running, workload.object)));
    const annotations = answer?.metadata.annotations ?? {};
    return RECORD_ANNOTATION in annotations || 'vpaUpdates' in annotations;
  } catch (error) {
    // The plan relies on an old pod stopping first. Quotas are checked last, so nothing else refuses this pod. Under a
    // quota only the webhook sizes pods, and its cache has expired, so the workload's mode tells what it will do.
    if (failedWith(error, 'forbidden') && error.detail === 'quota-exceeded')
      return workload.policies?.mode.value === 'enforce';
    throw error;
  }
}

/** The next pod, for a dry run. It keeps the old pod's controller, whose name the mutation policy looks up. */
function replacementOf({ controller, labels }: Pod, workload: Manifest): Manifest {
  const { metadata, spec } = podFromTemplate(workload) ?? workload;
  // A StatefulSet's controller adds a volume for each claim, and the containers mount it.
  const claimed = claimTemplatesOf(workload);
  const volumes = [
    ...listAt(spec, 'volumes').filter((volume) => !claimed.includes(fieldAt(volume, 'name'))),
    ...claimed.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
  ];
  const own = {
    name: '',
    generateName: `${workload.metadata.name}-`,
    namespace: workload.metadata.namespace,
    labels: { ...Object.fromEntries(labels), ...metadata.labels },
    annotations: Object.fromEntries(
      Object.entries(metadata.annotations ?? {}).filter(([key]) => !isOurAnnotation(key)),
    ),
    ownerReferences: [{ ...controller, controller: true }],
  };
  return { apiVersion: 'v1', kind: 'Pod', metadata: own, spec: { ...(isObject(spec) && spec), volumes } };
}
