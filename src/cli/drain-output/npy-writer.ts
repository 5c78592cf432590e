import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileError, onFile, TfwireError } from '../../base/error.ts';
import type { DrainedItem, ItemWriter } from '../../client/drain/delivery.ts';
import { encodeNpy } from '../../tensor/formats/npy/npy-write.ts';
import { Guard } from '../guard.ts';

/** Writes a file a tensor. Each appears under its name only when every tensor of its item is whole on disk. */
export class NpyWriter implements ItemWriter {
  private readonly guard: Guard;

  constructor(private readonly directory: string) {
    onFile('write', directory, () => mkdirSync(directory, { recursive: true }));
    this.guard = new Guard('rm -f -- "$1"-*.partial', [this.draftStem]);
  }

  async write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void> {
    for (const item of items) {
      if (signal.aborted) return;
      this.writeItem(item);
      onWritten(1);
      await nextTurn();
    }
  }

  close(): Promise<void> {
    return this.guard.dismiss();
  }

  private get draftStem(): string {
    return join(this.directory, `.${process.pid}`);
  }

  private writeItem({ worker, device, seq, tensors }: DrainedItem): void {
    const stem = `worker${worker}-device${device}-seq${String(seq).padStart(6, '0')}`;
    const files = tensors.map((tensor, index) => ({
      path: join(this.directory, `${stem}${tensors.length > 1 ? `-${index}` : ''}.npy`),
      draft: `${this.draftStem}-${index}.partial`,
      content: Buffer.concat(encodeNpy(tensor)),
    }));
    try {
      const fresh = files.filter(({ path, content }) => !isAlreadyWritten(path, content));
      for (const { draft, content } of fresh) writeFileSync(draft, content);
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
