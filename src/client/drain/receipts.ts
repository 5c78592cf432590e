import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileError, systemCode, TfwireError } from '../../base/error.ts';
import { methodOf } from '../../rpc/services.ts';
import type { Session } from '../session.ts';

/** A drain that is ending does not wait long for a worker: the receipt can be sent later. */
const SETTLE_TIMEOUT_MS = 2000;

/** Receipts for workers that never came back are deleted after this long. */
const RECEIPT_LIFE_MS = 7 * 24 * 3600 * 1000;

/**
 * Tells the worker how many of a lease's items were written. If it cannot be reached, the receipt is left on disk as
 * an empty file for the next drain to send, which is what keeps that drain from repeating those items.
 */
export async function settle({ worker, identity }: Session, lease: number, written: number): Promise<void> {
  const timeoutMs = Math.min(worker.options.timeoutMs || SETTLE_TIMEOUT_MS, SETTLE_TIMEOUT_MS);
  try {
    await worker.call(settleMethod(), { lease, written }, { repeatable: true, timeoutMs, signal: undefined });
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    if (written > 0) store(`${identity.outfeedId}-${lease}-${written}`);
  }
}

/** Sends the receipts that earlier drains could not deliver to this worker. */
export async function sendStoredReceipts({ worker, identity }: Session): Promise<void> {
  for (const name of storedNames()) {
    const [, owner, lease, written] = /^(\d+)-(\d+)-(\d+)$/.exec(name) ?? [];
    if (owner !== identity.outfeedId.toString()) continue;
    await worker.call(settleMethod(), { lease: Number(lease), written: Number(written) }, { repeatable: true });
    rmSync(join(directory(), name), { force: true });
  }
}

function settleMethod() {
  return methodOf('tfwire.OutfeedControl', 'Settle');
}

function directory(): string {
  return join(tmpdir(), `tfwire-receipts-${process.getuid?.() ?? 'user'}`);
}

function storedNames(): string[] {
  try {
    return readdirSync(directory());
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return [];
    throw fileError('read', directory(), error);
  }
}

function store(name: string): void {
  try {
    mkdirSync(directory(), { recursive: true, mode: 0o700 });
    writeFileSync(join(directory(), name), '', { flag: 'wx' });
    for (const path of storedNames().map((other) => join(directory(), other))) {
      const modifiedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - modifiedMs > RECEIPT_LIFE_MS) rmSync(path, { force: true });
    }
  } catch (error) {
    throw fileError('write', `a receipt in ${directory()}, so the next drain may repeat items`, error);
  }
}
