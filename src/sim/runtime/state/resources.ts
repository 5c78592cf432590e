import { formatCount } from '../../../base/text.ts';
import { codec } from '../../../schema/codec.ts';
import type { ResourceHandleProto } from '../../../schema/generated/messages.ts';
import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { fromStrings, type Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted } from '../errors.ts';
import { MAX_RESOURCES } from '../limits.ts';
import type { Device } from './devices.ts';
import { ANONYMOUS, findResource } from './resource.ts';

const HANDLE = codec('tensorflow.ResourceHandleProto');

/** Something other than a variable that ops share through a handle, such as an iterator or a summary writer. */
export type Resource = object & {
  /** Called when it is deleted or replaced, and when its session or worker ends. */
  close?(): void;
};

type ResourceName = Pick<ResourceHandleProto, 'container' | 'name'>;

export function resourceHandle(device: Device, container: string, name: string): Tensor {
  return fromStrings([], [HANDLE.encode({ device: device.name, container, name })], dtypeByName('resource'));
}

function keyOf({ container, name }: ResourceName): string {
  return `${container}/${name}`;
}

/** The resources of a worker, or those that one session sees. */
export class Resources {
  private readonly byKey = new Map<string, Resource>();
  private readonly handleCounts = new Map<string, number>();
  private named = 0;

  /** With `shared`, only anonymous resources are kept here, and the rest there. */
  constructor(private readonly shared?: Resources) {}

  uniqueName(prefix: string): string {
    return this.shared?.uniqueName(prefix) ?? `${prefix}${this.named++}`;
  }

  /** Undefined when there is none, or it is of another class. */
  get<T extends Resource>(handle: ResourceName, type: abstract new (...args: never[]) => T): T | undefined {
    const resource = this.storeOf(handle).get(keyOf(handle));
    return resource instanceof type ? resource : undefined;
  }

  set(handle: ResourceName, resource: Resource): void {
    this.delete(handle);
    if (this.storeOf(handle).size >= MAX_RESOURCES) {
      throw exhausted(`${formatCount(MAX_RESOURCES)} iterators and summary writers on a worker`);
    }
    this.storeOf(handle).set(keyOf(handle), resource);
  }

  delete(handle: ResourceName): boolean {
    this.storeOf(handle).get(keyOf(handle))?.close?.();
    return this.storeOf(handle).delete(keyOf(handle));
  }

  /** Notes that something has gained or lost a handle to `tensor`. An anonymous resource goes with its last one. */
  countHandle(tensor: Tensor, change: 1 | -1): void {
    const handle = findResource(tensor);
    if (handle?.container !== ANONYMOUS) return;
    const count = (this.handleCounts.get(handle.name) ?? 0) + change;
    this.handleCounts.set(handle.name, count);
    if (count > 0) return;
    this.handleCounts.delete(handle.name);
    this.delete(handle);
  }

  clear(): void {
    for (const resource of this.byKey.values()) resource.close?.();
    this.byKey.clear();
  }

  private storeOf({ container }: ResourceName): Map<string, Resource> {
    return this.shared && container !== ANONYMOUS ? this.shared.byKey : this.byKey;
  }
}
