import type { Manifest } from '../../kube/manifest.ts';
import { nameOf } from '../../kube/owner.ts';
import { fieldAt, isCore, listAt, refTo, templatePathOf } from '../../kube/template.ts';
import { isNoObjectCode, toPath } from '../../offline/input.ts';
import { POLICIES_PATH, validateVpa } from '../../vpa/validation/validate.ts';
import { isVpa } from '../../vpa/vpa.ts';
import type { Finding } from '../finding.ts';
import type { Source } from '../source.ts';
import { workloadOf } from '../workloads.ts';
import { badAnnotations } from './annotations.ts';
import type { VpaFinding } from './diagnose.ts';
import { schemaFindings } from './vpa-schema.ts';

/**
 * The findings about the files, their objects and `ofVpas`. Unless `withNeighbours`, only the annotations of the
 * workload that was asked about count.
 */
export function findingsOf(source: Source, ofVpas: readonly VpaFinding[], withNeighbours = true): Finding[] {
  const { reader, subject } = source;
  const askedAbout = subject ? [workloadOf(subject, reader)] : [];
  const ofObjects = objectFindings(source);
  const refusals = ofObjects.filter(({ code }) => code === 'vpa-denied' || code === 'outside-schema');
  const refused = new Set(refusals.map(({ object }) => object));
  const unsaid = ofVpas.filter(({ code, object }) => code !== 'unreadable' || !refused.has(object));
  return [
    ...inputFindings(source),
    ...ofObjects,
    ...annotationFindings(source, withNeighbours ? reader.objects : askedAbout),
    ...located(unsaid, source),
  ];
}

/** The findings about input files. Some are more severe in a file that was named with -f than in a folder's. */
function inputFindings({ files }: Source): Finding[] {
  const seen = new Set<string>();
  return (files?.findings ?? []).flatMap(({ code, location, message, field, weight }): Finding[] => {
    const finding = { code, location, message, field, weight };
    const once = `${location?.file} ${message}`;
    if (isNoObjectCode(code) && seen.has(once)) return [];
    seen.add(once);
    if (location?.named && ['malformed', 'incomplete', 'no-type'].includes(code))
      return [{ ...finding, weight: 'invalid' }];
    return [location?.named && code === 'template' ? { ...finding, weight: 'fault' } : finding];
  });
}

/** Validates objects from files as the webhook and the API server would. A cluster's objects have passed already. */
function objectFindings({ files, options }: Source): Finding[] {
  return [...(files?.locations ?? [])].flatMap(([object, location]) => {
    const found = isVpa(object) ? judgeVpa(object, options) : memoryInMilli(object, containerAmounts(object));
    const name = isVpa(object) ? `VPA ${object.metadata.name}` : nameOf(refTo(object));
    return found.map((each) => ({
      ...each,
      message: `${name}: ${each.field}: ${each.message}`,
      object,
      location,
    }));
  });
}

function judgeVpa(vpa: Manifest, { gates, lockedPolicies }: Source['options']): Finding[] {
  const { denials, warnings } = validateVpa(vpa, undefined, gates, lockedPolicies);
  const denied = new Set(denials.map(({ field }) => toPath(field).join()));
  const others = [
    ...schemaFindings(vpa),
    ...memoryInMilli(vpa, itemsAt(vpa, POLICIES_PATH, ['minAllowed.memory', 'maxAllowed.memory'])),
  ];
  return [
    ...denials.map(({ field, message }): Finding => ({ code: 'vpa-denied', field, message })),
    ...others.filter(({ field }) => !denied.has(toPath(field).join())),
    ...warnings.map(({ field, message }): Finding => ({ code: 'vpa-warning', field, message })),
  ];
}

function containerAmounts(object: Manifest): string[] {
  const list = [...templatePathOf(object), 'spec', 'containers'].join('.');
  return itemsAt(object, list, ['resources.requests.memory', 'resources.limits.memory']);
}

/** The paths of `fields` in each item of a list. */
function itemsAt(object: Manifest, list: string, fields: readonly string[]): string[] {
  return [...listAt(object, list).keys()].flatMap((index) => fields.map((field) => `${list}[${index}].${field}`));
}

/** Finds `512m` written for `512Mi`. Longer numbers are skipped: the API server formats a fraction of a Gi that way. */
function memoryInMilli(object: Manifest, fields: readonly string[]): Finding[] {
  return fields.flatMap((field): Finding[] => {
    const [, digits] = /^([1-9]\d{0,5})m$/.exec(String(fieldAt(object, toPath(field).join('.')))) ?? [];
    const message = `${digits}m is in thousandths of a byte`;
    return digits ? [{ code: 'memory-in-milli', field, message, fix: `write ${digits}Mi` }] : [];
  });
}

/** Finds bad policy annotations. Skips VPAs from files, because `judgeVpa` checks their annotations. */
function annotationFindings({ namespace, files, options }: Source, objects: readonly Manifest[]): Finding[] {
  return objects.flatMap((object) => {
    const where = isCore(object, 'Namespace') ? object.metadata.name : object.metadata.namespace;
    if ((namespace && where !== namespace) || (files && isVpa(object))) return [];
    return badAnnotations(object, options.lockedPolicies).map((finding) => ({
      ...finding,
      message: `in ${where}, ${nameOf(refTo(object))}: ${finding.message}`,
      object,
      location: files?.locations.get(object),
    }));
  });
}

/** Adds each finding's location. Drops "no recommendation yet", and for files also "uses another recommender". */
function located(findings: readonly VpaFinding[], { files }: Source): Finding[] {
  return findings
    .filter(({ code }) => code !== 'no-recommendation' && !(files && code === 'other-recommender'))
    .map((finding) => ({
      ...finding,
      message: `in ${finding.object.metadata.namespace}, ${finding.message}`,
      location: finding.location ?? files?.locations.get(finding.object),
    }));
}
