import { settingsOf } from '../settings/read.ts';
import { toTextThat } from '../settings/readers.ts';
import { brokenRelations, describeRelation } from '../settings/relations.ts';
import { type PropValue, type Setting, sharing } from '../settings/setting.ts';
import type { PropsOf } from '../settings/table.ts';
import { text } from '../settings/types.ts';

export type AppSettings = PropsOf<'app'> & PropsOf<'stack'>;

/** One cluster to deploy to. */
export interface Target {
  readonly region?: string;
  readonly profile?: string;
  readonly settings: AppSettings;
}

const REGION = '^[a-z]+(-[a-z]+)+-[0-9]+$';
const toRegion = toTextThat((given) => RegExp(REGION).test(given), 'a Region, such as eu-west-1');

const OF_THE_ACCOUNT = { usedBy: [], group: 'AWS' } as const;

/** These keys choose the account and the Region, and are not settings of the stack. */
const PLACE = sharing(OF_THE_ACCOUNT, {
  region: {
    type: text('region', toRegion, REGION),
    help: "the cluster's Region (default: $AWS_REGION, or the profile's)",
  },
  profile: {
    type: text('name', String),
    help: 'the AWS profile, for the lookup and the deploy alike (default: $AWS_PROFILE, or the usual credentials)',
  },
});

/** Every key that a target may have, in a fleet file or as a flag. */
export const TARGET_KEYS: ReadonlyMap<string, Setting> = new Map([
  ...Object.entries<Setting>(PLACE),
  ...settingsOf('app', 'stack'),
]);

/** Parses a prop from a flag or a file. Throws a RangeError that says what it expected. */
export function readProp({ type }: Setting, given: string): PropValue {
  const prop = type.toProp(given);
  const canonical = type.toText(prop);
  type.read(canonical);
  const notice = type.notice?.(canonical);
  if (notice) throw new RangeError(notice);
  return prop;
}

/** Throws a RangeError that names the keys at fault, each by its `labelOf`. */
export function toTarget(props: ReadonlyMap<string, PropValue>, labelOf = (name: string): string => name): Target {
  const textOf = (name: string): string => String(props.get(name) ?? '');
  for (const [name, { required }] of TARGET_KEYS) {
    if (required && !textOf(name)) throw new RangeError(`${labelOf(name)} is required`);
  }
  const [broken] = brokenRelations(textOf);
  if (broken) throw new RangeError(`${labelOf(broken.setting)} ${describeRelation(broken, labelOf)}`);
  const { region, profile, ...settings } = Object.fromEntries(props);
  return { region, profile, settings } as Target;
}

export function stackNameOf(cluster: string): string {
  return `VpaWebhook-${cluster.replaceAll('_', '-')}`;
}

/** Two targets with the same key would overwrite each other's stack. */
export function stackKeyOf({ settings, region, profile }: Target): string {
  return JSON.stringify([stackNameOf(settings.cluster), region, profile]);
}
