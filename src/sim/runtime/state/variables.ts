import { formatCount } from '../../../base/text.ts';
import type { ResourceHandleProto } from '../../../schema/generated/messages.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted } from '../errors.ts';
import { MAX_VARIABLES } from '../limits.ts';
import type { Memory } from './memory.ts';
import { ANONYMOUS, DEFAULT_CONTAINER, findResource } from './resource.ts';

/** Values by container, then by device and name. */
type Containers = Map<string, Map<string, Tensor>>;

/**
 * A named variable's key leaves out the task, since sessions that share it may each give the worker another name.
 * An anonymous one's keeps it, since a context may hold a copy of another worker's handle with the same number.
 */
function keyOf({ device, container, name }: ResourceHandleProto): string {
  return `${container === ANONYMOUS ? device : device.slice(device.lastIndexOf('/'))}/${name}`;
}

/** A worker's shared variables, and the accounts for its private ones too. */
export class VariableStore {
  readonly shared: Containers = new Map();
  count = 0;
  private anonymousCount = 0;

  constructor(private readonly memory: Memory) {}

  anonymousName(debugName: string): string {
    return `${debugName || '_AnonymousVar'}/${this.anonymousCount++}`;
  }

  set(containers: Containers, handle: ResourceHandleProto, value: Tensor): void {
    const values = containers.get(handle.container) ?? new Map<string, Tensor>();
    const old = values.get(keyOf(handle));
    if (!old && this.count >= MAX_VARIABLES) throw exhausted(`${formatCount(MAX_VARIABLES)} variables on a worker`);
    if (!old || value.data.length > old.data.length) this.memory.checkRoom();
    containers.set(handle.container, values.set(keyOf(handle), value));
    this.memory.hold(value);
    this.count++;
    if (old) this.forget(old);
  }

  delete(containers: Containers, handle: ResourceHandleProto): boolean {
    const values = containers.get(handle.container);
    const old = values?.get(keyOf(handle));
    if (!values || !old) return false;
    values.delete(keyOf(handle));
    if (values.size === 0) containers.delete(handle.container);
    this.forget(old);
    return true;
  }

  clear(containers: Containers, names: Iterable<string> = containers.keys()): void {
    for (const name of names) {
      for (const value of containers.get(name)?.values() ?? []) this.forget(value);
      containers.delete(name);
    }
  }

  /** No names means the default container. */
  clearShared(names: readonly string[]): void {
    this.clear(this.shared, names.length > 0 ? names : [DEFAULT_CONTAINER]);
  }

  private forget(value: Tensor): void {
    this.memory.release(value);
    this.count--;
  }
}

/** The variables that one session sees. Anonymous ones are its own even when it is not isolated. */
export class Variables {
  private readonly own: Containers = new Map();
  private readonly handleCounts = new Map<string, number>();

  constructor(
    private readonly store: VariableStore,
    private readonly isolated: boolean,
  ) {}

  anonymousName(debugName: string): string {
    return this.store.anonymousName(debugName);
  }

  get(handle: ResourceHandleProto): Tensor | undefined {
    return this.containersOf(handle).get(handle.container)?.get(keyOf(handle));
  }

  set(handle: ResourceHandleProto, value: Tensor): void {
    this.store.set(this.containersOf(handle), handle, value);
  }

  delete(handle: ResourceHandleProto): boolean {
    return this.store.delete(this.containersOf(handle), handle);
  }

  /** Notes that a context has gained or lost a handle to `tensor`. An anonymous variable goes with its last one. */
  countHandle(tensor: Tensor, change: 1 | -1): void {
    const handle = findResource(tensor);
    if (handle?.container !== ANONYMOUS) return;
    const key = keyOf(handle);
    const count = (this.handleCounts.get(key) ?? 0) + change;
    if (count > 0) {
      this.handleCounts.set(key, count);
    } else {
      this.handleCounts.delete(key);
      this.delete(handle);
    }
  }

  close(): void {
    this.store.clear(this.own);
  }

  private containersOf({ container }: ResourceHandleProto): Containers {
    return this.isolated || container === ANONYMOUS ? this.own : this.store.shared;
  }
}
