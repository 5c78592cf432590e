import { codec } from '../../../schema/codec.ts';
import type { Device, DeviceSet } from '../state/devices.ts';

/** The TPU cores of a cluster. Each task is one row of the mesh, and cores come two to a chip where they can. */
export class Topology {
  /** By task, then by ordinal. This is also the order of replicas that have no device assignment. */
  readonly cores: readonly Device[];
  /** The first core of each task. */
  readonly hosts: readonly Device[];
  private readonly coresPerHost: number;
  private readonly coresPerChip: number;

  constructor({ all }: DeviceSet) {
    this.cores = all
      .filter(({ type }) => type === 'TPU')
      .sort((a, b) => a.job.localeCompare(b.job) || a.taskIndex - b.taskIndex || a.index - b.index);
    this.hosts = this.cores.filter(({ index }) => index === 0);
    this.coresPerHost = Math.floor(this.cores.length / this.hosts.length);
    this.coresPerChip = this.coresPerHost % 2 === 0 ? 2 : 1;
  }

  /** A TopologyProto. */
  serialize(): Uint8Array {
    const { cores, hosts, coresPerHost, coresPerChip } = this;
    return codec('tensorflow.tpu.TopologyProto').encode({
      meshShape: [coresPerHost / coresPerChip, hosts.length, 1, coresPerChip],
      numTasks: hosts.length,
      numTpuDevicesPerTask: coresPerHost,
      deviceCoordinates: cores.flatMap((_, position) => this.coordinatesAt(position)),
    });
  }

  coreAt(coordinates: readonly number[]): Device | undefined {
    return this.cores.find((_, position) => this.coordinatesAt(position).join() === coordinates.join());
  }

  private coordinatesAt(position: number): number[] {
    const { coresPerHost, coresPerChip } = this;
    const ordinal = position % coresPerHost;
    return [Math.floor(ordinal / coresPerChip), Math.floor(position / coresPerHost), 0, ordinal % coresPerChip];
  }
}
