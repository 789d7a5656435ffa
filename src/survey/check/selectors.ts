import type { ObjectReader } from '../../cluster/readers/object-reader.ts';
import { LabelIndex } from '../../kube/label-index.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { nameOf } from '../../kube/owner.ts';
import { formatSelector, type Selector } from '../../kube/selector.ts';
import { fieldAt, isCore, refTo } from '../../kube/template.ts';
import type { Fixable } from '../finding.ts';
import type { Files } from '../source.ts';
import { type PlaceOf, placesIn } from '../together.ts';
import { labelsOf, lenderOf, templatePodOf, workloadOf } from '../workloads.ts';

const MAX_NAMED = 3;

/** The recommender measures every pod of the namespace that a target's selector matches, whoever owns it. */
export class Selectors {
  readonly #workloads = new LabelIndex<Manifest>();
  readonly #placeOf: PlaceOf;
  readonly #reader: ObjectReader;

  constructor(reader: ObjectReader, files?: Files) {
    this.#placeOf = placesIn(files);
    this.#reader = reader;
    for (const workload of reader.objects) {
      const template =
        !isCore(workload, 'Pod') && workloadOf(workload, reader) === workload && templatePodOf(workload, reader);
      if (!template || fieldAt(workload, 'spec.replicas') === 0) continue;
      this.#workloads.add(this.#placeOf(workload), labelsOf(template), workload);
    }
  }

  overlaps(vpaName: string, target: Manifest, selector: Selector): Fixable[] {
    const others: string[] = [];
    // A Rollout and the Deployment whose template it takes cannot have different labels.
    const ownerOfTemplate = (workload: Manifest): Manifest => lenderOf(workload, this.#reader) ?? workload;
    for (const workload of this.#workloads.matching(this.#placeOf(target), selector)) {
      if (ownerOfTemplate(workload) !== ownerOfTemplate(target)) others.push(nameOf(refTo(workload)));
      if (others.length === MAX_NAMED) break;
    }
    if (others.length === 0) return [];
    const name = nameOf(refTo(target));
    const which =
      selector.length > 0
        ? `the selector ${formatSelector(selector)} of ${name}`
        : `${name} has no pod labels, so its selector`;
    return [
      {
        code: 'selector-overlap',
        message: `${which} also matches the pods of ${others.join(', ')}, whose usage the recommender counts in for VPA ${vpaName}`,
        fix: `give the pods of ${name} a label of their own${target.kind === 'CronJob' ? '' : ', and add it to the selector, which takes a new object'}`,
      },
    ];
  }
}
