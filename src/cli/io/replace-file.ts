import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  lstatSync,
  openSync,
  readlinkSync,
  renameSync,
  rmSync,
  type Stats,
} from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import type { Sink } from '../../base/bytes.ts';
import { writeFully } from '../../base/descriptor.ts';
import { onFile } from '../../base/error.ts';

/**
 * Output is held in memory up to this size. A command may be blocked on its input when a signal ends it, and no handler
 * could then run to remove a draft, so most commands should have one only for a moment.
 */
const HELD_BYTES = 4 * 2 ** 20;

/** Puts what `produce` writes at `path`, whole or not at all, by writing a draft beside it and renaming that. */
export async function replaceFile(
  path: string,
  existing: Stats | undefined,
  produce: (sink: Sink) => void | Promise<void>,
): Promise<void> {
  const writing = <T>(step: () => T) => onFile('write', path, step);
  const target = writing(() => pastLinks(path));
  writing(() => accessSync(dirname(target), constants.W_OK));
  const draft = `${dirname(target)}/.tfwire-${process.pid}.partial`;
  const held: Buffer[] = [];
  let size = 0;
  let fd: number | undefined;
  const flush = (data: Uint8Array | string) => {
    fd ??= openSync(draft, 'wx', existing?.mode);
    for (const part of [...held.splice(0), data]) writeFully(fd, part);
  };
  const write = (data: Uint8Array | string) => {
    size += data.length;
    if (size <= HELD_BYTES) held.push(Buffer.from(data));
    else writing(() => flush(data));
  };
  try {
    try {
      await produce({ write });
      writing(() => flush(''));
      if (existing) keepAccess(fd!, existing);
    } finally {
      // Windows can neither rename nor reuse the name of a file that is open.
      if (fd !== undefined) writing(() => closeSync(fd!));
    }
    writing(() => renameSync(draft, target));
  } finally {
    if (fd !== undefined) rmSync(draft, { force: true });
  }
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
