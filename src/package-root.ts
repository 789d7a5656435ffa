import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A path in this package, whether the caller runs from a source file or from a bundle. */
export function inPackage(...segments: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('vpa-webhook/package.json')), ...segments);
}
