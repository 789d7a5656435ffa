import * as z from 'zod/mini';
import { isDnsLabel, OUR_PREFIX } from '../../kube/names.ts';
import { RESOURCES, type Sizes } from '../../kube/resources.ts';
import { check, listOf, readJson } from '../../kube/schema.ts';
import { formatTime } from '../../kube/time.ts';
import { formatSizes, parseSizeLines } from '../annotations/record.ts';
import { type SizeBound, SYMPTOMS, type Symptom } from './bound.ts';

/**
 * The VPA's record of its bounds. Clusters store it, so a change that older code would misread needs a new version.
 *
 *     {"version":1,"bounds":[{"container":"app","resource":"memory","symptom":"oom-killed",
 *       "written":"cpu=20m/- memory=50Mi/100Mi","failed":"cpu=20m/- memory=15Mi/30Mi",
 *       "good":"cpu=20m/- memory=50Mi/100Mi","since":"2027-01-02T07:30:00Z"}]}
 */
export const BOUNDS_ANNOTATION = `${OUR_PREFIX}bounds`;

/** A label with the annotation's name marks the VPAs that have it, because a list cannot select by annotation. */
export const BOUNDS_LABEL = BOUNDS_ANNOTATION;

export const MAX_BOUNDS = 64;

const sizes = z.pipe(
  z.pipe(
    z.string(),
    z.transform((text) => parseSizeLines([`any ${text}`]).get('any')),
  ),
  z.custom<Sizes>((parsed) => parsed !== undefined, 'not sizes such as cpu=20m/- memory=50Mi/100Mi'),
);

const record = z.object({
  version: z.literal(1),
  bounds: listOf(
    z.object({
      container: z.string().check(z.refine(isDnsLabel, 'not the name of a container')),
      resource: z.enum(RESOURCES),
      symptom: z.enum(Object.keys(SYMPTOMS) as Symptom[]),
      written: sizes,
      failed: sizes,
      good: sizes,
      since: z.pipe(z.coerce.date(), z.transform(Number)).check(z.refine((ms) => ms < 1e13, 'too far ahead')),
    }),
    MAX_BOUNDS,
  ),
});

/** For a malformed record, returns no bounds and the `fault`. */
export function parseBounds(text: string | undefined): { bounds: readonly SizeBound[]; fault?: string } {
  if (text === undefined) return { bounds: [] };
  const parsed = check(record, readJson(text));
  if ('value' in parsed) return { bounds: parsed.value.bounds };
  const [fault] = parsed.faults;
  const why = fault?.field ? `${fault.field}: ${fault.message}` : 'it is not a JSON object';
  return { bounds: [], fault: `the record cannot be read (${why})` };
}

export function formatBoundsRecord(bounds: readonly SizeBound[]): string {
  return JSON.stringify({
    version: 1,
    bounds: bounds.map(({ container, resource, symptom, written, failed, good, since }) => ({
      container,
      resource,
      symptom,
      written: formatSizes(written),
      failed: formatSizes(failed),
      good: formatSizes(good),
      since: formatTime(since),
    })),
  });
}
