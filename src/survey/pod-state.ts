import * as z from 'zod/mini';
import type { Manifest } from '../kube/manifest.ts';
import { tryParse } from '../kube/schema.ts';
import { type PodCondition, podCondition } from '../kube/stored-pod.ts';
import { fieldAt } from '../kube/template.ts';

const conditions = z.array(podCondition);

/** One of an object's `status.conditions`, if it has that status. */
export function conditionOf(object: Manifest | undefined, type: string, status = 'True'): PodCondition | undefined {
  const all = tryParse(conditions, fieldAt(object, 'status.conditions'));
  return all?.find((each) => each.type === type && each.status === status);
}
