import { Validation } from '../proto/binary/validation.ts';
import type { MethodType, Schema } from '../schema/lookup.ts';
import type { MessageType } from '../schema/message-type.ts';
import { splitPath, WORKER_SERVICES } from './call.ts';

export interface NamedMethod {
  readonly service: string;
  readonly method: string;
  /** Undefined when no schema has the method. */
  readonly type: MethodType | undefined;
}

/** What was seen of a stream whose headers were not. */
export interface Evidence {
  readonly requests: readonly Uint8Array[];
  readonly responses: readonly Uint8Array[];
  /** Undefined for one message each way on a stream whose start and end were both missed. */
  readonly isUnary: boolean | undefined;
}

export interface Inference extends NamedMethod {
  readonly score: number;
  /** The other methods that fit exactly as well. */
  readonly alternatives: readonly NamedMethod[];
}

/** Where messages fit several methods, as one that holds only an id does, the one that is called most is named first. */
const COMMONEST = ['KeepAlive', 'Enqueue', 'CleanupGraph', 'RunStep', 'RecvTensor', 'CloseSession'];
/** A newer TensorFlow may send a few fields that the schema lacks, so each counts against a fit without ruling it out. */
const UNKNOWN_FIELD_PENALTY = 4;

/** The methods of the built-in services and the user's own. */
export class Methods {
  private readonly byPath = new Map<string, NamedMethod>();
  private all: NamedMethod[] | undefined;

  constructor(private readonly schema: Schema) {}

  at(path: string): NamedMethod {
    const known = this.byPath.get(path);
    if (known) return known;
    const method = { ...splitPath(path), type: this.schema.methodAt(path) };
    if (method.type) this.byPath.set(path, method);
    return method;
  }

  /** The method whose types account for the most fields. Undefined when none fits, or the messages are all empty. */
  infer({ requests, responses, isUnary }: Evidence): Inference | undefined {
    let best: NamedMethod[] = [];
    let score = 0;
    for (const candidate of this.candidates()) {
      const { request, response, requestStream, responseStream } = candidate.type!;
      if ((requests.length > 1 && !requestStream) || (responses.length > 1 && !responseStream)) continue;
      const fields = fit(request, requests) + fit(response, responses);
      // The half point decides between twins such as Enqueue and StreamingEnqueue.
      const points = fields > 0 ? fields + (isUnary === !(requestStream || responseStream) ? 0.5 : 0) : 0;
      if (points > score) best = [];
      if (points >= score && points > 0) best.push(candidate);
      score = Math.max(score, points);
    }
    // A call that is taken for a stream can still turn out to be unary, and not the other way round.
    if (isUnary === undefined) best.sort((a, b) => Number(b.type!.requestStream) - Number(a.type!.requestStream));
    const [first, ...alternatives] = best;
    return first && { ...first, score, alternatives };
  }

  private candidates(): NamedMethod[] {
    if (this.all) return this.all;
    const { schema } = this;
    const own = schema.allNames().filter((name) => schema.isOwn(name) && schema.service(name));
    const rank = ({ service, method }: NamedMethod) =>
      own.includes(service) ? -1 : COMMONEST.includes(method) ? COMMONEST.indexOf(method) : COMMONEST.length;
    this.all = [...new Set([...own, ...WORKER_SERVICES])]
      .flatMap((service) => schema.service(service)!.methods.map(({ name }) => this.at(`/${service}/${name}`)))
      .sort((a, b) => rank(a) - rank(b));
    return this.all;
  }
}

function fit(type: MessageType, messages: readonly Uint8Array[]): number {
  let score = 0;
  for (const bytes of messages) {
    const { damage, fields, unknownFields } = new Validation(type, bytes);
    if (damage || unknownFields > fields) return Number.NEGATIVE_INFINITY;
    score += fields - UNKNOWN_FIELD_PENALTY * unknownFields;
  }
  return score;
}
