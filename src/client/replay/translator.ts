import Long from 'long';
import type { DeviceAttributes } from '../../schema/generated/messages.ts';

type Message = Record<string, unknown>;

/** Fields that hold a handle which a worker chose. All but a session's mean something only within their session. */
const HANDLE_FIELDS = ['sessionHandle', 'graphHandle', 'partialRunHandle', 'handle'];
const INCARNATION_FIELDS = ['incarnation', 'masterIncarnation', 'srcIncarnation'];
const DEVICE_LISTS = ['deviceAttributes', 'localDevice', 'remoteDevice'];

/** Rewrites recorded requests for workers that have other addresses, incarnations and handles. */
export class Translator {
  private readonly incarnations = new Map<string, Long>();
  private readonly handles = new Map<string, unknown>();

  /** `addressFor` gives the address to use in place of any that a request holds. */
  constructor(private readonly addressFor: (recorded: string) => string) {}

  /** Compares the answer that a request had with the one that it has now. */
  learn(worker: number, request: object, recorded: object, live: object): void {
    const [was, is] = [recorded as Message, live as Message];
    for (const field of HANDLE_FIELDS) {
      if (field in was) this.handles.set(handleKey(worker, request as Message, field, was[field]), is[field]);
    }
    if (Long.isLong(was.incarnation)) this.learnIncarnation(was.incarnation, is.incarnation as Long);
    for (const list of DEVICE_LISTS) {
      const devices = (is[list] ?? []) as DeviceAttributes[];
      for (const { name, incarnation } of (was[list] ?? []) as DeviceAttributes[]) {
        const kind = name.slice(name.lastIndexOf('/'));
        const same = devices.find((each) => each.name === name) ?? devices.find((each) => each.name.endsWith(kind));
        if (same) this.learnIncarnation(incarnation, same.incarnation);
      }
    }
  }

  /** Changes a decoded request in place. */
  translate(worker: number, request: object): void {
    const message = request as Message;
    const recorded = { ...message };
    for (const field of HANDLE_FIELDS) {
      const handle = this.handles.get(handleKey(worker, recorded, field, recorded[field] ?? message[field]));
      if (handle !== undefined && field in message) message[field] = handle;
    }
    if (typeof message.target === 'string' && message.target)
      message.target = `grpc://${this.addressFor(message.target)}`;
    this.rewrite(message);
  }

  private learnIncarnation(recorded: Long, live: Long): void {
    if (!recorded.isZero()) this.incarnations.set(recorded.toUnsigned().toString(16), live);
  }

  private incarnationFor(recorded: Long): Long {
    return this.incarnations.get(recorded.toUnsigned().toString(16)) ?? recorded;
  }

  /** Goes by the names of fields, so that it finds a cluster or an incarnation wherever a request can hold one. */
  private rewrite(message: Message): void {
    for (const [field, value] of Object.entries(message)) {
      if (typeof value === 'string') {
        if (field === 'rendezvousKey' || field === 'name') message[field] = this.keyFor(value);
      } else if (Long.isLong(value)) {
        if (INCARNATION_FIELDS.includes(field)) message[field] = this.incarnationFor(value);
      } else if (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)) {
        this.rewriteWithin(field, value as Message);
      }
    }
  }

  private rewriteWithin(field: string, inner: Message): void {
    if (field === 'send_device_incarnation' && Long.isLong(inner.i)) inner.i = this.incarnationFor(inner.i);
    else if (field === 'tasks' || field === 'recvKey') {
      for (const [key, text] of Object.entries(inner)) {
        if (typeof text === 'string') inner[key] = field === 'tasks' ? this.addressFor(text) : this.keyFor(text);
      }
    } else if (!field.endsWith('Val')) this.rewrite(inner);
  }

  /** A rendezvous key has the sender's incarnation, in hex, as its second part. */
  private keyFor(key: string): string {
    return key.replace(/^(\/[^;]+);([\da-f]{1,16});/i, (_, device, hex) => {
      const incarnation = this.incarnationFor(Long.fromString(hex, true, 16));
      return `${device};${incarnation.toUnsigned().toString(16).padStart(16, '0')};`;
    });
  }
}

function handleKey(worker: number, request: Message, field: string, handle: unknown): string {
  return `${worker} ${field === 'sessionHandle' ? '' : (request.sessionHandle ?? '')} ${field} ${handle}`;
}
