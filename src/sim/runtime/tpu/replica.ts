import type { ResourceHandleProto } from '../../../schema/generated/messages.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import type { Outputs, VariableAccess } from '../ops/op.ts';
import { resourceOf } from '../state/resource.ts';

/** One core's run of a replicated computation. */
export class Replica {
  constructor(
    readonly index: number,
    readonly variables: ReplicaVariables,
    readonly exchange: Exchange,
  ) {}
}

export function variableKey({ device, container, name }: ResourceHandleProto): string {
  return `${device}/${container}/${name}`;
}

interface VariableCopy {
  readonly handle: Tensor;
  readonly initial: Tensor;
  value: Tensor;
}

function notInReplica(action: string): Error {
  return invalid(`A replicated computation cannot ${action} a variable. Do that outside tpu.replicate.`);
}

/** A replica's own copies of the variables that its computation was given. */
export class ReplicaVariables implements VariableAccess {
  private readonly copies = new Map<string, VariableCopy>();

  copy(handle: Tensor, value: Tensor): void {
    this.copies.set(variableKey(resourceOf(handle)), { handle, initial: value, value });
  }

  list(): VariableCopy[] {
    return [...this.copies.values()];
  }

  has(handle: ResourceHandleProto): boolean {
    return this.copies.has(variableKey(handle));
  }

  get(handle: ResourceHandleProto): Tensor | undefined {
    return this.copies.get(variableKey(handle))?.value;
  }

  set(handle: ResourceHandleProto, value: Tensor): void {
    const copy = this.copies.get(variableKey(handle));
    if (!copy) throw notInReplica('create');
    copy.value = value;
  }

  delete(): boolean {
    throw notInReplica('delete');
  }

  anonymousName(): string {
    throw notInReplica('create');
  }
}

/** The replicas of one group that have reached one node. */
interface Meeting {
  readonly group: readonly number[];
  readonly tensors: Map<number, Tensor>;
  readonly complete: Promise<readonly Tensor[]>;
  resolve(result: Outputs): void;
  reject(error: unknown): void;
}

/** Where the replicas of one run hand each other tensors. */
export class Exchange {
  private readonly meetings = new Map<string, Meeting>();
  private readonly ended = new Set<number>();

  constructor(
    readonly replicaCount: number,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', this.abort);
  }

  /** Waits until every replica of `group` has reached `node`, and gives them all what `reduce` makes of their tensors. */
  combine(
    node: string,
    group: readonly number[],
    replica: number,
    tensor: Tensor,
    reduce: (tensors: Tensor[]) => Outputs,
  ): Promise<readonly Tensor[]> {
    const key = `${node} ${group}`;
    const meeting = this.meetings.get(key) ?? newMeeting(group);
    this.meetings.set(key, meeting);
    if (meeting.tensors.set(replica, tensor).size === group.length) {
      this.meetings.delete(key);
      const tensors = group.map((member) => meeting.tensors.get(member)!);
      meeting.resolve(Promise.resolve(tensors).then(reduce));
    }
    this.checkCanComplete(meeting);
    return meeting.complete;
  }

  /** Notes that a replica has ended. */
  leave(replica: number): void {
    this.ended.add(replica);
    for (const meeting of this.meetings.values()) this.checkCanComplete(meeting);
    if (this.ended.size === this.replicaCount) this.signal.removeEventListener('abort', this.abort);
  }

  private checkCanComplete({ group, reject }: Meeting): void {
    const absent = group.find((member) => this.ended.has(member));
    if (absent !== undefined) reject(invalid(`Replica ${absent} ended without reaching an op at which others wait.`));
  }

  private readonly abort = () => {
    for (const { reject } of this.meetings.values()) reject(this.signal.reason);
  };
}

function newMeeting(group: readonly number[]): Meeting {
  let settle!: Pick<Meeting, 'resolve' | 'reject'>;
  const complete = new Promise<readonly Tensor[]>((resolve, reject) => {
    settle = { resolve, reject };
  });
  return { group, tensors: new Map(), complete, ...settle };
}
