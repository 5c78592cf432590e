// An .npz file is a zip archive of .npy files.
import { messageOf, TfwireError } from '../../../base/error.ts';
import { MAX_EXPANDED_BYTES } from '../../../base/limits.ts';
import { PastLimit } from '../../core/tensor.ts';

const EXTENSION = '.npy';
/** An entry of the archive's directory opens with this, has its CRC-32 at byte 16, and its name at byte 46. */
const DIRECTORY_ENTRY = 0x02014b50;

/** The .npy file of each array whose name is wanted, by that name. The others are not inflated. */
export function unpackNpz(archive: Buffer, wants: (name: string) => boolean): [name: string, file: Uint8Array][] {
  const { unzipSync } = require('fflate') as typeof import('fflate');
  const names: string[] = [];
  let arrays = 0;
  let size = 0;
  let files: Record<string, Uint8Array>;
  try {
    files = unzipSync(archive, {
      filter({ name, originalSize }) {
        if (!name.endsWith(EXTENSION)) return false;
        arrays++;
        if (!wants(name.slice(0, -EXTENSION.length))) return false;
        size += originalSize;
        if (size > MAX_EXPANDED_BYTES)
          throw new PastLimit('its arrays are past the limit of 2 GiB; take one with --name');
        return names.push(name) > 0;
      },
    });
  } catch (cause) {
    if (cause instanceof TfwireError) throw cause;
    throw new TfwireError('input', `the zip archive is damaged or cut short: ${messageOf(cause)}`, { cause });
  }
  if (arrays === 0) {
    throw new TfwireError('input', 'this is a zip archive with no .npy file in it', {
      hint: 'of a .keras model, save the weights with tf.train.Checkpoint, or the whole with model.export',
    });
  }
  return names.map((name) => {
    if (storedCrc(archive, name) === crc32(files[name]!)) return [name.slice(0, -EXTENSION.length), files[name]!];
    throw new TfwireError('input', `${name} does not match its checksum`, { hint: 'the archive is damaged' });
  });
}

/** fflate neither checks the checksum nor reports it. The directory ends the archive, so the search starts there. */
function storedCrc(archive: Buffer, name: string): number | undefined {
  for (let at = archive.lastIndexOf(name); at >= 46; at = archive.lastIndexOf(name, at - 1)) {
    const isEntry = archive.readUInt32LE(at - 46) === DIRECTORY_ENTRY;
    if (isEntry && archive.readUInt16LE(at - 18) === Buffer.byteLength(name)) return archive.readUInt32LE(at - 30);
  }
  return undefined;
}

/** From the trailer of a gzip stream, since `zlib.crc32` needs Node 20.15. */
function crc32(bytes: Uint8Array): number {
  const { gzipSync } = require('node:zlib') as typeof import('node:zlib');
  const stream = gzipSync(bytes, { level: 0, chunkSize: Math.min(2 ** 24, bytes.length + 1024) });
  return stream.readUInt32LE(stream.length - 8);
}
