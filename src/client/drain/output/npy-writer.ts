import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileError, onFile, TfwireError } from '../../../base/error.ts';
import { encodeNpy } from '../../../tensor/formats/npy/npy-write.ts';
import type { DrainedItem, ItemWriter } from '../delivery.ts';

/** Writes a file a tensor. Each appears under its name only when every tensor of its item is whole on disk. */
export class NpyWriter implements ItemWriter {
  constructor(private readonly directory: string) {
    onFile('write', directory, () => mkdirSync(directory, { recursive: true }));
  }

  async write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void> {
    for (const item of items) {
      if (signal.aborted) return;
      this.writeItem(item);
      onWritten(1);
      await nextTurn();
    }
  }

  private writeItem({ worker, device, seq, tensors, missing = [] }: DrainedItem): void {
    const stem = `worker${worker}-device${device}-seq${String(seq).padStart(6, '0')}`;
    const files = tensors.map((tensor, index) => {
      const name = `${stem}${missing.length + tensors.length > 1 ? `-${missing.length + index}` : ''}.npy`;
      // A killed drain leaves its drafts. The next one gets that item again, and so writes over them.
      const draft = join(this.directory, `.${name}.partial`);
      return { path: join(this.directory, name), draft, content: Buffer.concat(encodeNpy(tensor)) };
    });
    try {
      const fresh = files.filter(({ path, content }) => !isAlreadyWritten(path, content));
      for (const { draft, content } of fresh) {
        rmSync(draft, { force: true });
        writeFileSync(draft, content, { flag: 'wx' });
      }
      for (const { draft, path } of fresh) renameSync(draft, path);
    } catch (error) {
      for (const { draft } of files) rmSync(draft, { force: true });
      throw error instanceof TfwireError ? error : fileError('write', files[0]!.path, error);
    }
  }
}

/** After a killed drain the same item may come again. Anything else under its name is an earlier run's data. */
function isAlreadyWritten(path: string, content: Buffer): boolean {
  if (!statSync(path, { throwIfNoEntry: false })) return false;
  if (readFileSync(path).equals(content)) return true;
  throw new TfwireError('io', `${path} exists with other contents, and a drain never overwrites`, {
    hint: 'give -o a new directory; the item is still in the outfeed',
  });
}
