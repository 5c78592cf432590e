import {
  closeSync,
  fchmodSync,
  fchownSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  unlinkSync,
} from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { writeFully } from '../../base/descriptor.ts';
import { onFile } from '../../base/error.ts';
import { interruptible } from '../interrupt.ts';

const BLOCK_BYTES = 2 ** 20;

/**
 * Puts what `produce` writes at `path`, whole or not at all. `produce` may block, and no signal handler could run
 * meanwhile, so it writes to a file with no name, which goes when the process does. Node cannot give such a file a
 * name, so it is copied in the end.
 */
export async function replaceFile(
  path: string,
  existing: Stats | undefined,
  produce: (fd: number) => void | Promise<void>,
): Promise<void> {
  const writing = <T>(step: () => T) => onFile('write', path, step);
  const target = writing(() => pastLinks(path));
  const draft = `${dirname(target)}/.tfwire-${process.pid}.partial`;
  const nameless = writing(() => openSync(draft, 'wx+', existing?.mode));
  writing(() => unlinkSync(draft));
  await produce(nameless);

  await interruptible(async (signal) => {
    const copy = writing(() => openSync(draft, 'wx', existing?.mode));
    try {
      if (existing) keepAccess(copy, existing);
      const block = Buffer.allocUnsafe(BLOCK_BYTES);
      for (let at = 0, length = -1; length !== 0; at += length) {
        length = writing(() => readSync(nameless, block, 0, BLOCK_BYTES, at));
        writing(() => writeFully(copy, block.subarray(0, length)));
        await new Promise(setImmediate);
        signal.throwIfAborted();
      }
      writing(() => closeSync(copy));
      writing(() => renameSync(draft, target));
    } finally {
      closeSync(nameless);
      rmSync(draft, { force: true });
    }
  });
}

/** A link must keep pointing where it does, even at a file that is yet to be. */
function pastLinks(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  const link = readlinkSync(path);
  return pastLinks(isAbsolute(link) ? link : `${dirname(path)}/${link}`);
}

/** Restores what the umask and a change of user took, as far as the user and the file system allow. */
function keepAccess(fd: number, { mode, uid, gid }: Stats): void {
  try {
    fchmodSync(fd, mode & 0o777);
    fchownSync(fd, uid, gid);
  } catch {
    // The file is still sound, with a mode no wider than the old one.
  }
}
