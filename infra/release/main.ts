// Makes the files of a release from a build: `npm run release -- [FOLDER]`.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { inPackage } from '../../src/package-root.ts';
import { VERSION } from '../../src/version.ts';
import { sbomOf } from './sbom.ts';
import { filesIn, zip } from './zip.mjs';

// An allowlist of file types, so that no state, plan or lock file left in the checkout is published.
const MODULE_FILES = /^((examples\/[\w-]+\/)?([\w-]+\.tf|README\.md)|tests\/[\w-]+\.tftest\.hcl|bundles\/[\w-]+\.zip)$/;

const sha256 = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');

const module = filesIn(inPackage('infra', 'terraform'), (path) => MODULE_FILES.test(path));
const zips = Object.entries(module)
  .filter(([path]) => path.endsWith('.zip'))
  .map(([path, bytes]): [string, string] => [basename(path, '.zip'), sha256(bytes)])
  .sort();
const packages = JSON.parse(readFileSync(inPackage('dist', 'bundled-packages.json'), 'utf8'));
const papers = {
  'THIRD-PARTY-NOTICES.txt': readFileSync(inPackage('dist', 'THIRD-PARTY-NOTICES.txt')),
  'sbom.cdx.json': Buffer.from(`${JSON.stringify(sbomOf(VERSION, new Map(zips), packages), null, 2)}\n`),
};
const archive = zip({ ...module, ...papers, LICENSE: readFileSync(inPackage('LICENSE')) });
const files = Object.entries({ [`vpa-webhook-terraform-${VERSION}.zip`]: archive, ...papers });
const sums = files.map(([name, bytes]) => `${sha256(bytes)}  ${name}\n`).join('');

const outdir = process.argv[2] ?? inPackage('dist', 'release');
mkdirSync(outdir, { recursive: true });
for (const [name, bytes] of files) writeFileSync(join(outdir, name), bytes);
writeFileSync(join(outdir, 'SHA256SUMS'), sums);
process.stdout.write(`${outdir}\n${sums}`);
