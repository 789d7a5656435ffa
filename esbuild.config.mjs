import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeNotices } from './infra/release/notices.mjs';
import { writeZips } from './infra/release/zip.mjs';

// Bundled CommonJS libraries call require() for Node's own modules.
const REQUIRE =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);";

// On Node 24 the Kubernetes client's dependencies warn of deprecations, among our one-line errors and JSON logs.
const QUIET = 'process.noDeprecation||=true;';

/** @type {import('esbuild').BuildOptions} */
const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // ES module builds shed what is not used.
  mainFields: ['module', 'main'],
  // A dynamic import becomes a file of its own, which a start that does not need it never reads.
  splitting: true,
  minify: true,
  sourcemap: true,
  sourcesContent: false,
  banner: { js: REQUIRE + QUIET },
  outExtension: { '.js': '.mjs' },
  logLevel: 'warning',
  metafile: true,
};

rmSync('dist', { recursive: true, force: true });
const results = await Promise.all([
  build({ ...common, entryPoints: { index: 'src/cli/main.ts' }, outdir: 'dist/cli' }),
  build({
    ...common,
    entryPoints: ['infra/index.ts'],
    outdir: 'dist/infra',
    external: ['aws-cdk-lib', 'constructs'],
    minify: false,
    sourcemap: false,
    banner: {},
  }),
  build({
    ...common,
    entryPoints: { index: 'infra/app/planned.ts' },
    outdir: 'dist/app',
    external: ['aws-cdk-lib', 'constructs'],
  }),
  ...readdirSync('functions').map((file) =>
    build({
      ...common,
      entryPoints: { index: `functions/${file}` },
      outdir: `dist/functions/${file.replace('.ts', '')}`,
    }),
  ),
]);
writeNotices(
  results.map(({ metafile }) => metafile),
  'dist',
);
writeZips('dist/functions', 'infra/terraform/bundles');
writeFileSync(
  'dist/fleet.schema.json',
  execFileSync(process.execPath, ['dist/cli/index.mjs', 'deploy', '--print-schema']),
);
