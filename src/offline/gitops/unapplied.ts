import { dirname, resolve } from 'node:path';
import { groupBy } from '../../kube/groups.ts';
import { fieldAt, isCore, podFromTemplate } from '../../kube/template.ts';
import { asApplied } from '../as-applied.ts';
import type { Build } from '../builds.ts';
import { type InputFinding, inNamespace, type Located, nameAsWritten } from '../input.ts';
import { affectsSizes } from '../kinds.ts';
import { qualifiedNameOf } from '../unseen.ts';

// Beside what Flux or Argo CD applies, a repository holds old copies, fixtures, and folders that someone applies by
// hand. The files cannot tell these apart, so they are checked too, unless that would count one object twice.

/** The builds that apply an object of the same kind, name and namespace. */
type AppliersOf = (located: Located) => Build[];

/** Drops unapplied copies of applied objects, and adds a note on the other workloads that nothing applies. */
export function withUnappliedNamed(builds: readonly Build[]): Build[] {
  const applied = builds.flatMap((build) =>
    build.delivery ? build.objects.map(({ object }) => ({ object, build })) : [],
  );
  if (applied.length === 0) return [...builds];
  const byName = groupBy(applied, ({ object }) => nameAsWritten(object));
  const appliersOf: AppliersOf = ({ object }) => {
    const { namespace } = object.metadata;
    const twins = byName.get(nameAsWritten(object)) ?? [];
    return twins.flatMap((twin) => (!namespace || namespace === twin.object.metadata.namespace ? twin.build : []));
  };
  const all = builds.map((build) => {
    if (build.delivery) return build;
    return build.top ? withoutIncluded(build, appliersOf) : withoutCopies(build, appliersOf);
  });
  return [
    ...all,
    { objects: [], findings: [...noteOn(all.filter(({ delivery }) => !delivery)), ...noteOnOrders(all)] },
  ];
}

/** Drops objects included from an applied kustomization. An overlay that only shares a base is another environment. */
function withoutIncluded(build: Build, appliersOf: AppliersOf): Build {
  const isIncluded = ({ top }: Build): boolean => !!top && !!build.top?.files.has(resolve(top.file));
  return { ...build, objects: build.objects.filter((each) => !appliersOf(each).some(isIncluded)) };
}

/** Drops old copies of applied objects, and the HPAs and VPAs beside them, which must not affect the real workload. */
function withoutCopies(build: Build, appliersOf: AppliersOf): Build {
  const keyOf = ({ object, location }: Located, name = nameAsWritten(object)): string =>
    `${dirname(location?.file ?? '')} ${object.metadata.namespace}/${name}`;
  const reasons = new Map<string, string>();
  for (const each of build.objects) {
    const { object, location } = each;
    const isSized = affectsSizes(object) || podFromTemplate(object);
    const delivery = isSized && object.metadata.namespace && !location?.named && appliersOf(each)[0]?.delivery;
    if (delivery)
      reasons.set(keyOf(each), `${delivery.name} applies the ${nameAsWritten(object)} in ${delivery.folder}`);
  }
  const findings = [...build.findings];
  const objects = build.objects.filter((each) => {
    const target = fieldAt(each.object, 'spec.scaleTargetRef') ?? fieldAt(each.object, 'spec.targetRef');
    const ofTarget = keyOf(each, `${fieldAt(target, 'kind')}/${fieldAt(target, 'name')}`);
    const reason = reasons.get(keyOf(each)) ?? reasons.get(ofTarget);
    const message = `${qualifiedNameOf(each.object)} is ignored here, because ${reason}`;
    if (reason) findings.push({ code: 'assumed', message, location: each.location });
    return !reason;
  });
  return { ...build, objects, findings };
}

function isCounted({ object, location }: Located): boolean {
  const makesPods = isCore(object, 'Pod') || !!podFromTemplate(object);
  return (
    makesPods && !location?.named && 'object' in asApplied(inNamespace(object, object.metadata.namespace || 'default'))
  );
}

function noteOn(unapplied: readonly Build[]): InputFinding[] {
  const names = unapplied.flatMap(({ objects, kustomization }) =>
    objects
      .filter(isCounted)
      .map(({ object, location }) => `${qualifiedNameOf(object)} in ${kustomization ?? location?.file}`),
  );
  const what = names.length === 1 ? '1 workload, which is' : `${names.length} workloads, which are`;
  const message = `no Flux Kustomization or Argo CD Application that could be followed applies ${what} counted all the same (${names.join(', ')}): use --exclude for what is not deployed`;
  return names.length > 0 ? [{ code: 'assumed', message }] : [];
}

/** Notes each Kustomization or Application that nothing applies. It may be disabled, or be applied by hand. */
function noteOnOrders(builds: readonly Build[]): InputFinding[] {
  const loose = builds.flatMap(({ top, delivery, objects, unlisted = [] }) =>
    top || delivery ? [] : [...objects, ...unlisted],
  );
  const looseFiles = new Set(loose.map(({ location }) => location?.file));
  const isLoose = ({ delivery }: Build): boolean => looseFiles.has(delivery?.location?.file);
  const delivered = builds.filter(({ delivery }) => delivery);
  const files = new Set(
    delivered.flatMap((each) => (isLoose(each) && each.objects.some(isCounted) && each.delivery?.location?.file) || []),
  );
  const message = `nothing in these files applies ${[...files].join(', ')}, and the workloads that ${files.size === 1 ? 'it orders' : 'they order'} are counted all the same: use --exclude for a folder that is not deployed`;
  return files.size > 0 && !delivered.every(isLoose) ? [{ code: 'assumed', message }] : [];
}
