import { formatCount } from '../../../base/text.ts';
import { codec } from '../../../schema/codec.ts';
import type { ResourceHandleProto } from '../../../schema/generated/messages.ts';
import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { fromStrings, type Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted } from '../errors.ts';
import { MAX_RESOURCES } from '../limits.ts';
import type { Device } from './devices.ts';

const HANDLE = codec('tensorflow.ResourceHandleProto');

/** Something other than a variable that ops share through a handle, such as an iterator or a summary writer. */
export interface Resource {
  /** Called when it is deleted or replaced, and when its session or worker ends. */
  close?(): void;
}

type ResourceName = Pick<ResourceHandleProto, 'container' | 'name'>;

export function resourceHandle(device: Device, container: string, name: string): Tensor {
  return fromStrings([], [HANDLE.encode({ device: device.name, container, name })], dtypeByName('resource'));
}

function keyOf({ container, name }: ResourceName): string {
  return `${container}/${name}`;
}

/** The resources of a worker, or of one isolated session. */
export class Resources {
  private readonly byKey = new Map<string, Resource>();
  private named = 0;

  uniqueName(prefix: string): string {
    return `${prefix}${this.named++}`;
  }

  /** Undefined when there is none, or it is of another class. */
  get<T extends Resource>(handle: ResourceName, type: abstract new (...args: never[]) => T): T | undefined {
    const resource = this.byKey.get(keyOf(handle));
    return resource instanceof type ? resource : undefined;
  }

  set(handle: ResourceName, resource: Resource): void {
    this.delete(handle);
    if (this.byKey.size >= MAX_RESOURCES) {
      throw exhausted(`${formatCount(MAX_RESOURCES)} iterators and summary writers on a worker`);
    }
    this.byKey.set(keyOf(handle), resource);
  }

  delete(handle: ResourceName): boolean {
    this.byKey.get(keyOf(handle))?.close?.();
    return this.byKey.delete(keyOf(handle));
  }

  clear(): void {
    for (const resource of this.byKey.values()) resource.close?.();
    this.byKey.clear();
  }
}
