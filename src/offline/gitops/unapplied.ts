import { resolve } from 'node:path';
import { groupBy } from '../../kube/groups.ts';
import { podFromTemplate } from '../../kube/template.ts';
import type { Build } from '../builds.ts';
import { type InputFinding, type Located, nameAsWritten } from '../input.ts';
import { bearsOnSizes } from '../kinds.ts';
import { qualifiedNameOf } from '../unseen.ts';

// Beside what Flux or Argo CD applies, a repository holds old copies, fixtures, and folders that someone applies by
// hand. The files cannot tell these apart, so they are checked too, unless that would count one object twice.

/** The builds without the copies of applied objects, and with a note on the other workloads that nothing applies. */
export function withUnappliedNamed(builds: readonly Build[]): Build[] {
  const applied = builds.flatMap(({ objects, delivery, top }) =>
    delivery ? objects.map((each) => ({ ...each, delivery, top })) : [],
  );
  if (applied.length === 0) return [...builds];
  const byName = groupBy(applied, ({ object }) => nameAsWritten(object));

  const withoutCopies = (build: Build): Build => {
    const findings = [...build.findings];
    const objects = build.objects.filter(({ object, location }) => {
      const twins = byName.get(nameAsWritten(object)) ?? [];
      // An overlay that shares only a base with an applied one is another environment.
      const isIncluded = ({ top }: Pick<Build, 'top'>): boolean => !!top && !!build.top?.files.has(resolve(top.file));
      const { namespace } = object.metadata;
      const inNamespace = twins.filter((each) => !namespace || namespace === each.object.metadata.namespace);
      if (build.top) return !inNamespace.some(isIncluded);
      const twin = namespace && inNamespace[0];
      if (!twin || location?.named || !(bearsOnSizes(object) || podFromTemplate(object))) return true;
      const message = `${qualifiedNameOf(object)} is ignored here, because ${twin.delivery.name} applies the one in ${twin.delivery.folder}`;
      findings.push({ code: 'assumed', message, location });
      return false;
    });
    return { ...build, objects, findings };
  };
  const all = builds.map((build) => (build.delivery ? build : withoutCopies(build)));
  return [...all, { objects: [], findings: noteOn(all.filter(({ delivery }) => !delivery)) }];
}

function noteOn(unapplied: readonly Build[]): InputFinding[] {
  const isCounted = ({ object, location }: Located): boolean => !!podFromTemplate(object) && !location?.named;
  const names = unapplied.flatMap(({ objects, kustomization }) =>
    objects
      .filter(isCounted)
      .map(({ object, location }) => `${qualifiedNameOf(object)} in ${kustomization ?? location?.file}`),
  );
  const what = names.length === 1 ? '1 workload, which is' : `${names.length} workloads, which are`;
  const message = `no Flux Kustomization or Argo CD Application that could be followed applies ${what} counted all the same (${names.join(', ')}): use --exclude for what is not deployed`;
  return names.length > 0 ? [{ code: 'assumed', message }] : [];
}
