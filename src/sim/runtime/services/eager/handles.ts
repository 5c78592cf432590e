import type Long from 'long';
import { BoundedMap } from '../../../../base/bounded-map.ts';
import { formatCount, plural } from '../../../../base/text.ts';
import type { RemoteTensorHandle } from '../../../../schema/generated/messages.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../../errors.ts';
import { MAX_HANDLES } from '../../limits.ts';
import type { Device } from '../../state/devices.ts';
import type { WorkerSession } from '../../state/session.ts';

export interface Placed {
  readonly tensor: Tensor;
  readonly device: Device;
}

export interface Handle {
  readonly opId: Long;
  readonly outputNum: number;
  /** The op that made it, or empty for a tensor that was sent. */
  readonly op: string;
  /** One, unless the handle is packed: it then has one for each of this worker's devices that it covers. */
  readonly parts: readonly Placed[];
}

/** How many ops and released handles a context remembers, to say why a handle is missing. */
const REMEMBERED = 10_000;

/** An op id as a map key. Ids are nearly always small, and printing a Long is slow. */
export function opKey(id: Long): string {
  return id.isSafeInteger() ? String(id.toNumber()) : id.toString();
}

/** A context's tensors, by op id and output number. The other fields of a RemoteTensorHandle do not identify one. */
export class Handles {
  private readonly held = new Map<string, Handle>();
  /** By op, the number of outputs it made, or why it made none. By output, that it was released. */
  private readonly history = new BoundedMap<string, number | string>(REMEMBERED);

  /** `earlierFate` is what became of an earlier context with the same id. */
  constructor(
    private readonly session: WorkerSession,
    private readonly earlierFate: string | undefined,
  ) {}

  get size(): number {
    return this.held.size;
  }

  list(): Handle[] {
    return [...this.held.values()].sort((a, b) => a.opId.compare(b.opId) || a.outputNum - b.outputNum);
  }

  checkRoom(count: number): void {
    if (count === 0) return;
    this.session.host.memory.checkRoom();
    if (this.held.size + count <= MAX_HANDLES) return;
    throw exhausted(`${formatCount(MAX_HANDLES)} handles in a context`, 'Release some, or close the context.');
  }

  /** As in TensorFlow, an id that is used twice keeps its first values. */
  add(opId: Long, op: string, outputs: readonly (readonly Placed[])[], outputNums?: readonly number[]): void {
    const id = opKey(opId);
    this.history.set(id, outputs.length);
    outputs.forEach((parts, position) => {
      const outputNum = outputNums?.[position] ?? position;
      const key = `${id}:${outputNum}`;
      if (this.held.has(key)) return;
      this.held.set(key, { opId, outputNum, op, parts });
      for (const { tensor } of parts) this.count(tensor, 1);
    });
  }

  /** Records why an op has no outputs. `what` completes "Op 7 ...". */
  explain(opId: Long, what: string): void {
    this.history.set(opKey(opId), what);
  }

  has({ opId, outputNum }: RemoteTensorHandle): boolean {
    return this.held.has(`${opKey(opId)}:${outputNum}`);
  }

  get({ opId, outputNum }: RemoteTensorHandle): Handle {
    const id = opKey(opId);
    const handle = this.held.get(`${id}:${outputNum}`);
    if (handle) return handle;
    throw invalid(
      `Unable to find the relevant tensor remote_handle: Op ID: ${id}, Output num: ${outputNum}. ` +
        this.whyMissing(id, outputNum),
    );
  }

  release(remote: RemoteTensorHandle): void {
    const key = `${opKey(remote.opId)}:${remote.outputNum}`;
    this.letGo(this.get(remote));
    this.held.delete(key);
    this.history.set(key, 'released');
  }

  close(): void {
    for (const handle of this.held.values()) this.letGo(handle);
    this.held.clear();
  }

  private letGo({ parts }: Handle): void {
    for (const { tensor } of parts) this.count(tensor, -1);
  }

  private count(tensor: Tensor, change: 1 | -1): void {
    const { host, variables, resources } = this.session;
    if (change > 0) host.memory.hold(tensor);
    else host.memory.release(tensor);
    variables.countHandle(tensor, change);
    resources.countHandle(tensor, change);
  }

  private whyMissing(id: string, outputNum: number): string {
    const op = this.history.get(id);
    if (typeof op === 'string') return `Op ${id} ${op}`;
    if (this.history.get(`${id}:${outputNum}`)) return 'It was released.';
    if (op !== undefined) return `It was never made: op ${id} has ${plural(op, 'output')}.`;
    if (this.history.size >= REMEMBERED) return 'It was never made, or was released long ago.';
    if (!this.earlierFate) return `It was never made: no op in this context has had the id ${id}.`;
    return `It was never made in this context. An earlier context with the same id was ${this.earlierFate}.`;
  }
}
