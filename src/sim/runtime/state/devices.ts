import type Long from 'long';
import { BoundedMap } from '../../../base/bounded-map.ts';
import type { Init } from '../../../schema/codec.ts';
import type { DeviceAttributes } from '../../../schema/generated/messages.ts';
import { invalid } from '../errors.ts';

/** The job that a cluster's workers belong to, unless a session renames them. */
export const JOB = 'worker';

const CPU_MEMORY_BYTES = 2 ** 28;
const TPU_MEMORY_BYTES = 2 ** 34;

/** A device name, of which any part may be left open. */
interface DeviceSpec {
  job?: string | undefined;
  replica?: number | undefined;
  taskIndex?: number | undefined;
  type?: string | undefined;
  index?: number | undefined;
}

export interface Device {
  /** Such as /job:worker/replica:0/task:0/device:TPU:1. */
  readonly name: string;
  /** Such as /job:worker/replica:0/task:0. */
  readonly task: string;
  readonly job: string;
  readonly replica: number;
  readonly taskIndex: number;
  readonly type: string;
  readonly index: number;
}

export type DeviceDescription = Init<DeviceAttributes> & { readonly name: string };

export function taskName(job: string, taskIndex: number, replica = 0): string {
  return `/job:${job}/replica:${replica}/task:${taskIndex}`;
}

const NAME_PART =
  /\/(?:job:([a-z]\w*|\*)|replica:(\d+|\*)|task:(\d+|\*)|device:([a-z]\w*|\*)(?::(\d+|\*))?|(cpu|gpu):(\d+|\*))/giy;

/** Every eager op and every transfer names some of the same few devices. */
const parsedSpecs = new BoundedMap<string, DeviceSpec | undefined>(256);

/** Reads a name as TensorFlow's C++ does, or gives undefined when it is malformed. */
function parseDeviceSpec(text: string): Readonly<DeviceSpec> | undefined {
  if (!parsedSpecs.has(text)) parsedSpecs.set(text, parseNewSpec(text));
  return parsedSpecs.get(text);
}

function parseNewSpec(text: string): DeviceSpec | undefined {
  const word = (part: string | undefined) => (part === '*' ? undefined : part);
  const number = (part: string | undefined) => (word(part) === undefined ? undefined : Number(part));
  const spec: DeviceSpec = {};
  let length = 0;
  for (const [whole, job, replica, task, type, index, shortType, shortIndex] of text.matchAll(NAME_PART)) {
    length += whole.length;
    if (job) spec.job = word(job);
    else if (replica) spec.replica = number(replica);
    else if (task) spec.taskIndex = number(task);
    else Object.assign(spec, { type: word(type ?? shortType!.toUpperCase()), index: number(index ?? shortIndex) });
  }
  return length === text.length || text === '/' ? spec : undefined;
}

export function readDeviceSpec(text: string): Readonly<DeviceSpec> {
  const spec = parseDeviceSpec(text);
  if (spec) return spec;
  throw invalid(`Malformed device specification '${text}'. A full name reads ${taskName(JOB, 0)}/device:CPU:0.`);
}

/** The device with this full name, or undefined when the name is malformed or leaves a part open. */
export function deviceNamed(name: string): Device | undefined {
  const { job, replica, taskIndex, type, index } = parseDeviceSpec(name) ?? {};
  if (!job || !type || replica === undefined || taskIndex === undefined || index === undefined) return undefined;
  const task = taskName(job, taskIndex, replica);
  return { name: `${task}/device:${type}:${index}`, task, job, replica, taskIndex, type, index };
}

/** Whether `spec` leaves open, or agrees with, every part that `device` has. */
export function matches(spec: DeviceSpec, device: DeviceSpec): boolean {
  return (['job', 'replica', 'taskIndex', 'type', 'index'] as const).every(
    (part) => spec[part] === undefined || device[part] === undefined || spec[part] === device[part],
  );
}

/** A worker's devices under the name `task`: its CPU, its TPUs and TPU_SYSTEM, with an incarnation each. */
export function describeDevices(task: string, incarnations: readonly Long[]): DeviceDescription[] {
  return incarnations.map((incarnation, position) => {
    const isCore = position > 0 && position < incarnations.length - 1;
    const deviceType = isCore ? 'TPU' : position === 0 ? 'CPU' : 'TPU_SYSTEM';
    const name = `${task}/device:${deviceType}:${isCore ? position - 1 : 0}`;
    const memoryLimit = position === 0 ? CPU_MEMORY_BYTES : TPU_MEMORY_BYTES;
    return { name, deviceType, memoryLimit, locality: {}, incarnation, xlaGlobalId: -1 };
  });
}

/** Devices that ops can be placed on. Where a name fits several, the earliest is preferred. */
export class DeviceSet {
  private readonly byName: ReadonlyMap<string, Device>;
  private readonly candidates = new BoundedMap<string, readonly Device[]>(256);

  /** With `soft`, a request for a device that a task lacks gets another device of that task. */
  constructor(
    readonly all: readonly Device[],
    private readonly soft: boolean,
  ) {
    this.byName = new Map(all.map((device) => [device.name, device]));
  }

  /** The device with this full name. `TPU:1` or `/device:TPU:1` is one of the first task's. */
  get(name: string): Device {
    const inFull = () => deviceNamed(name)?.name ?? `${this.all[0]!.task}/device:${name.replace('/device:', '')}`;
    const device = this.byName.get(name) ?? this.byName.get(inFull());
    if (device) return device;
    throw invalid(`${name} unknown device.`);
  }

  /** Refuses a malformed name, whether or not a device will be chosen by it. */
  checkSpelling(requested: string): void {
    if (requested !== '' && !this.byName.has(requested)) readDeviceSpec(requested);
  }

  /** The device that fits `requested` and is most like `usual`, or is a TPU if the op needs one. */
  place(requested: string, usual: Device, needsTpu: boolean): Device {
    const exact = requested === '' && !needsTpu ? usual : this.byName.get(requested);
    if (exact) return exact;
    const fitting = this.candidates.get(requested) ?? this.search(requested);
    const tpus = needsTpu ? fitting.filter(({ type }) => type === 'TPU') : [];
    const choices = tpus.length > 0 ? tpus : fitting;
    return choices.includes(usual) ? usual : (choices.find(({ task }) => task === usual.task) ?? choices[0]!);
  }

  private search(requested: string): readonly Device[] {
    const spec = readDeviceSpec(requested);
    let fitting = this.all.filter((device) => matches(spec, device));
    if (fitting.length === 0 && this.soft) {
      fitting = this.all.filter((device) => matches({ ...spec, type: undefined, index: undefined }, device));
    }
    if (fitting.length === 0) {
      throw invalid(
        `Could not satisfy device specification '${requested}'. enable_soft_placement=${Number(this.soft)}. ` +
          `All available devices [${this.all.map(({ name }) => name).join(', ')}].`,
      );
    }
    this.candidates.set(requested, fitting);
    return fitting;
  }
}
