import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { access, chmod, constants, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { FileError } from '../../errors.ts';

/** A file's text, with its byte-order mark and line ends, so that encoding it again gives the same bytes. */
export interface TextFile {
  readonly path: string;
  readonly text: string;
  readonly encode: (text: string) => Buffer;
}

export interface EditedFile extends TextFile {
  readonly edited: string;
}

/** Has no size limit, so use it only for a file that was loaded before, and has passed that check. */
export function readTextFile(path: string): TextFile {
  const bytes = readFileSync(path);
  const mark = bytes.toString('hex', 0, 2);
  // Latin-1 keeps every byte of a comment that is not valid UTF-8.
  const encoding = mark === 'fffe' || mark === 'feff' ? 'utf16le' : isUtf8(bytes) ? 'utf8' : 'latin1';
  const ordered = (buffer: Buffer): Buffer => (mark === 'feff' ? buffer.swap16() : buffer);
  return { path, text: ordered(bytes).toString(encoding), encode: (text) => ordered(Buffer.from(text, encoding)) };
}

/** Saves every file or none. Each goes to a temporary file first, so that a full disk fails before any is replaced. */
export async function saveAll(files: readonly EditedFile[]): Promise<void> {
  const staged: { file: EditedFile; target: string; draft: string }[] = [];
  const replaced: typeof staged = [];
  let current = '';
  try {
    for (const file of files) {
      current = file.path;
      const target = await realpath(file.path);
      const draft = join(dirname(target), `.${basename(target)}.${randomUUID()}`);
      await access(target, constants.W_OK);
      if (!file.encode(file.text).equals(await readFile(target)))
        throw new Error('it changed while suggest was running');
      staged.push({ file, target, draft });
      await writeFile(draft, file.encode(file.edited), { flag: 'wx', mode: 0o600 });
      await chmod(draft, (await stat(target)).mode);
    }
    for (const each of staged) {
      current = each.file.path;
      await rename(each.draft, each.target);
      replaced.push(each);
    }
  } catch (error) {
    for (const { file, target } of replaced) await writeFile(target, file.encode(file.text));
    throw new FileError(`no file was changed, because ${relative('.', current)} cannot be written`, error);
  } finally {
    await Promise.allSettled(staged.map(({ draft }) => rm(draft, { force: true })));
  }
}
