import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { systemCode, TfwireError } from '../../base/error.ts';
import { methodOf } from '../../rpc/services.ts';
import type { Session } from '../session.ts';

/** A drain that is ending does not wait long for a worker: the receipt can be sent later. */
const SETTLE_TIMEOUT_MS = 2000;

/** Receipts for workers that never came back are deleted after this long. */
const RECEIPT_LIFE_MS = 7 * 24 * 3600 * 1000;

/**
 * Tells the worker how many of a lease's items were written. If it cannot be reached, the receipt is left on disk as
 * an empty file for the next drain to send, which keeps that drain from repeating those items.
 * Returns whether the lease had lapsed, as it has at a worker that cannot be reached.
 */
export async function settle({ worker, identity }: Session, lease: number, written: number): Promise<boolean> {
  const timeoutMs = Math.min(worker.options.timeoutMs || SETTLE_TIMEOUT_MS, SETTLE_TIMEOUT_MS);
  const options = { repeatable: true, timeoutMs, signal: undefined };
  try {
    return (await worker.call(settleMethod(), { lease, written }, options)).lapsed;
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    directories().some((directory) => store(directory, `${identity.outfeedId}-${lease}-${written}`));
    return error.kind !== 'refused';
  }
}

/** Sends the receipts that earlier drains could not deliver to this worker. */
export async function sendStoredReceipts({ worker, identity }: Session): Promise<void> {
  for (const directory of directories()) {
    for (const name of ifUsable(() => readdirSync(directory)) ?? []) {
      const [, owner, lease, written] = /^(\d+)-(\d+)-(\d+)$/.exec(name) ?? [];
      if (owner !== identity.outfeedId.toString()) continue;
      await worker.call(settleMethod(), { lease: Number(lease), written: Number(written) }, { repeatable: true });
      ifUsable(() => rmSync(join(directory, name)));
    }
  }
}

function settleMethod() {
  return methodOf('tfwire.OutfeedControl', 'Settle');
}

/** /tmp comes first, because the next drain may run with another TMPDIR. */
function directories(): string[] {
  const parents = new Set(process.platform === 'win32' ? [tmpdir()] : ['/tmp', tmpdir()]);
  return [...parents].map((parent) => join(parent, `tfwire-receipts-${process.getuid?.() ?? 'user'}`));
}

function store(directory: string, name: string): true | undefined {
  return ifUsable(() => {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeFileSync(join(directory, name), '', { flag: 'wx' });
    for (const path of readdirSync(directory).map((other) => join(directory, other))) {
      ifUsable(() => Date.now() - statSync(path).mtimeMs > RECEIPT_LIFE_MS && rmSync(path));
    }
    return true;
  });
}

/** A drain goes on without receipts. The worker then marks the items that may repeat, and the drain says so. */
function ifUsable<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}
