import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { MAX_FLEET_BYTES, parseFleet } from '../../deploy/fleet.ts';
import { readProp, stackKeyOf, TARGET_KEYS, type Target, toTarget } from '../../deploy/target.ts';
import { FileError, SettingError } from '../../errors.ts';
import { decode } from '../../kube/yaml.ts';
import type { SettingTexts } from '../../settings/read.ts';
import { readSetting } from '../../settings/readers.ts';
import { flagOf } from '../../settings/setting.ts';

/** The clusters to deploy to: the one that the flags describe, or those that they select from a fleet file. */
export async function targetsOf(file: string | undefined, flags: SettingTexts): Promise<Target[]> {
  if (file !== undefined) return choose(file, await readFleet(file), flags);
  const props = [...TARGET_KEYS].flatMap(([name, setting]) => {
    const text = flags[name];
    return text === undefined ? [] : [[name, readSetting(flagOf(name), () => readProp(setting, text))] as const];
  });
  return [toTarget(new Map(props), flagOf)];
}

async function readFleet(file: string): Promise<Target[]> {
  const bytes = await buffer(createReadStream(file, { end: MAX_FLEET_BYTES })).catch((cause: unknown) => {
    throw new FileError(file, cause);
  });
  if (bytes.length > MAX_FLEET_BYTES) throw new FileError(file, `is larger than ${MAX_FLEET_BYTES / 1024} KiB`);
  return parseFleet(file, decode(bytes));
}

/** Selects clusters by the flags. An entry with no Region or profile takes it from `--region` or `--profile`. */
function choose(
  file: string,
  fleet: readonly Target[],
  { cluster, region, profile, ...others }: SettingTexts,
): Target[] {
  const [other] = Object.keys(others);
  if (other) throw new SettingError(flagOf(other), `put ${other} in ${file}, or the next deploy would undo it`);
  const allows = (flag: string | undefined, value: string | undefined): boolean => flag === undefined || flag === value;
  const chosen = fleet
    .map((target) => ({ ...target, region: target.region ?? region, profile: target.profile ?? profile }))
    .filter(
      (each) => allows(cluster, each.settings.cluster) && allows(region, each.region) && allows(profile, each.profile),
    );
  if (chosen.length === 0) throw new FileError(file, `has no such cluster; it has ${fleet.map(targetName).join(', ')}`);
  const byStack = new Map(chosen.map((target) => [stackKeyOf(target), target]));
  const twice = chosen.find((target) => byStack.get(stackKeyOf(target)) !== target);
  if (twice)
    throw new FileError(
      file,
      `with these flags it lists ${targetName(twice)} twice: give each entry its region and profile`,
    );
  return chosen;
}

export function targetName({ settings, region, profile }: Target): string {
  const place = [region, profile].filter(Boolean).join(', ');
  return place ? `${settings.cluster} (${place})` : settings.cluster;
}
