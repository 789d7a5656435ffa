import * as z from 'zod/mini';
import type { Manifest } from '../kube/manifest.ts';
import { readJson, tryParse } from '../kube/schema.ts';
import { RELEASE_ANNOTATION } from '../manifests/names.ts';
import { readSettings } from '../settings/read.ts';
import type { SettingsOf } from '../settings/table.ts';
import { textMap } from './webhooks.ts';

export type Options = SettingsOf<'installer'>;

/** An installation, and a digest of all that it was made from. */
export interface Release {
  readonly options: Options;
  readonly digest: string;
}

const record = z.object({ digest: z.string(), settings: textMap });

/** Records what is installed, because Terraform does not tell the installer its earlier properties. */
export function releaseAnnotation({ digest, options }: Release): Record<string, string> {
  return { [RELEASE_ANNOTATION]: JSON.stringify({ digest, settings: options.texts }) };
}

export function recordedRelease(configuration: Manifest | undefined): Release | undefined {
  const stored = tryParse(record, readJson(configuration?.metadata.annotations?.[RELEASE_ANNOTATION]));
  try {
    return stored && { digest: stored.digest, options: readSettings('installer', stored.settings) };
  } catch {
    // A setting that only a later release can parse must not block a rollback or a removal.
    return undefined;
  }
}
