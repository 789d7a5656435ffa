import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { dirname, join, parse, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../errors.ts';
import { isObject } from '../kube/schema.ts';
import { isWithin, MAX_FILE_BYTES, readBounded } from './files.ts';
import { type Kustomization, realPathOf } from './kustomizations.ts';
import { type Texts, withoutExternals } from './local-part.ts';

/** The commands to try, in order. Neither runs a plugin or Helm without a flag. */
const PROGRAMS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;

const BUILD_SECONDS = 60;
/** The end of a long message is kept, because the root cause is there. */
const MAX_MESSAGE_LENGTH = 400;

/**
 * What the user's own Kustomize makes of a kustomization. Its URLs, charts and plugins are left out.
 * `texts` replace some of its files, by their absolute paths, in a temporary copy.
 */
export async function build(top: Kustomization, roots: readonly string[], texts?: Texts): Promise<string> {
  const [obstacle, external] = [top.obstacles[0], top.externals[0]];
  if (obstacle) throw new Error(obstacle);
  if (!external) return buildWith(top, roots, texts);
  if (top.files.size === 1) throw new Error(external.why);
  try {
    return await buildWith(top, roots, await withoutExternals(top, texts));
  } catch (cause) {
    // The local files may need the remote objects that were left out, so this failure does not prove them faulty.
    throw new Error(`${external.why}. Without that, ${messageOf(cause)}`);
  }
}

async function buildWith({ file, files }: Kustomization, roots: readonly string[], texts?: Texts): Promise<string> {
  // Flux lets a kustomization name a file outside its own folder. So do we, within the folders that were given.
  const flags = (await areWithin([...files], roots)) ? ['--load-restrictor=LoadRestrictionsNone'] : [];
  if (!texts) return kustomize([...flags, resolve(dirname(file))]);

  const folder = await mkdtemp(join(tmpdir(), 'vpa-webhook-'));
  const copyOf = (path: string): string => join(folder, relative(parse(resolve(path)).root, resolve(path)));
  try {
    for (const each of files) {
      await mkdir(dirname(copyOf(each)), { recursive: true });
      await writeFile(copyOf(each), texts.get(each) ?? (await readBounded(each)));
    }
    return await kustomize([...flags, dirname(copyOf(file))], folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Runs Kustomize. The path of the `temporary` folder is removed from error messages. */
async function kustomize(args: readonly string[], temporary = ''): Promise<string> {
  // Some builds of kubectl first ask the kubeconfig's cluster for its version.
  const env = { ...process.env, GIT_ALLOW_PROTOCOL: 'none', KUBECONFIG: devNull };
  const options = { env, timeout: BUILD_SECONDS * 1000, maxBuffer: MAX_FILE_BYTES };
  for (const [program, command] of PROGRAMS) {
    try {
      return (await promisify(execFile)(program, [command, ...args], options)).stdout;
    } catch (error) {
      if (isObject(error) && error.code === 'ENOENT') continue;
      const cause = causeOf(error).replaceAll(temporary, '');
      const shortened = cause.length > MAX_MESSAGE_LENGTH ? `…${cause.slice(-MAX_MESSAGE_LENGTH)}` : cause;
      throw new Error(`\`${program} ${command}\` of it fails (${shortened})`);
    }
  }
  throw new Error(
    'neither kustomize nor kubectl is installed: install one, or pipe the output of `kustomize build` to -f -',
  );
}

async function areWithin(files: readonly string[], roots: readonly string[]): Promise<boolean> {
  const real = (paths: readonly string[]): Promise<string[]> => Promise.all(paths.map(realPathOf));
  const folders = await real(roots);
  return (await real(files)).every((file) => isWithin(file, folders));
}

function causeOf(error: unknown): string {
  const { code, killed, stderr } = isObject(error) ? error : ({} as Record<string, unknown>);
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return `its output is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB`;
  if (killed) return `it took more than ${BUILD_SECONDS} s`;
  return String(stderr || messageOf(error))
    .replace(/^# Warning.*$/gm, '')
    .replace(/\s+/g, ' ')
    .trim();
}
