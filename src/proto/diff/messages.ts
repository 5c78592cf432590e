import { Cursor, Wire } from '../../base/cursor.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { sameSpec } from '../../tensor/core/spec.ts';
import { bytesAt, storedCount } from '../../tensor/core/tensor.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Piece } from '../binary/pieces.ts';
import { Validation } from '../binary/validation.ts';
import { EmbeddedTypes } from '../print/embedded.ts';
import { spellScalar } from '../print/scalars.ts';
import { contentsOf, entriesOf, settled, zeroOf } from './contents.ts';
import { type Difference, distanceBetween, isWithin, type Tolerance } from './difference.ts';
import { showBytes, showMessage, showUnknown } from './show.ts';
import { diffTensors } from './tensors.ts';

export interface DiffOptions extends Tolerance {
  readonly schema?: TypeSource | undefined;
}

const EMPTY = new Uint8Array();

/** Reports each difference in meaning between two sound messages, in order of field number. */
export function diffMessages(
  type: MessageType,
  [a, b]: readonly [Uint8Array, Uint8Array],
  options: DiffOptions,
  report: (difference: Difference) => void,
): void {
  new Differ(options, report).message(type, '', a, b, 0);
}

class Differ {
  private readonly embedded = new EmbeddedTypes();

  constructor(
    private readonly options: DiffOptions,
    private readonly report: (difference: Difference) => void,
  ) {}

  message(type: MessageType, path: string, a: Uint8Array, b: Uint8Array, depth: number): void {
    if (Buffer.compare(a, b) !== 0) {
      const [left, right] = [contentsOf(type, a), contentsOf(type, b)];
      const isDone = type.name === 'tensorflow.TensorProto' && this.tensor(path, a, b, depth);
      for (const field of type.fields) {
        const [x, y] = [left.values[field.index], right.values[field.index]];
        if ((!x && !y) || (isDone && field.name !== 'version_number')) continue;
        this.field(field, path === '' ? field.name : `${path}.${field.name}`, x ?? [], y ?? [], depth + 1);
      }
      this.unknown(path, left.unknown, right.unknown);
    }
    this.embedded.leave(type.name);
  }

  /** False if either is no valid tensor. */
  private tensor(path: string, a: Uint8Array, b: Uint8Array, depth: number): boolean {
    const [x, y] = [tensorIn(a), tensorIn(b)];
    if (!x || !y) return false;
    const holder = x.dtype.message && sameSpec(x, y) && typeNamed(x.dtype.message, undefined);
    if (holder && depth < MAX_NESTING) {
      // The elements of a resource or a variant are messages.
      for (let index = 0; index < Math.max(storedCount(x), storedCount(y)); index++) {
        this.embeddedMessage(holder, `${path}[${index}]`, bytesAt(x, index), bytesAt(y, index), depth + 1);
      }
      return true;
    }
    const difference = diffTensors(path, x, y, this.options);
    if (difference) this.report(difference);
    return true;
  }

  private field(field: Field, path: string, a: Uint8Array[], b: Uint8Array[], depth: number): void {
    if (field.isMap) {
      const [keyField, valueField] = field.child!.fields as [Field, Field];
      const [left, right] = [entriesOf(field.child!, a), entriesOf(field.child!, b)];
      for (const [name, { key }] of new Map([...left, ...right])) {
        this.embedded.watcherFor(keyField)?.(around(key));
        this.value(valueField, `${path}[${name}]`, left.get(name)?.value, right.get(name)?.value, depth + 1);
      }
    } else if (!field.repeated) {
      const absent = field.implicit ? zeroOf(field) : undefined;
      this.value(field, path, settled(field, a) ?? absent, settled(field, b) ?? absent, depth);
    } else if (field.kind < Kind.String) {
      this.numbers(field, (index) => `${path}[${index}]`, Buffer.concat(a), Buffer.concat(b));
    } else {
      for (let index = 0; index < Math.max(a.length, b.length); index++) {
        this.value(field, `${path}[${index}]`, a[index], b[index], depth);
      }
    }
  }

  private value(field: Field, path: string, a: Uint8Array | undefined, b: Uint8Array | undefined, depth: number): void {
    const { child } = field;
    if (field.kind < Kind.String) {
      this.numbers(field, () => path, a ?? EMPTY, b ?? EMPTY);
    } else if (!child) {
      this.bytes(field, path, a, b, depth);
    } else if (a && b) {
      this.message(child, path, a, b, depth);
    } else {
      this.report({ path, sides: () => ({ a: a && showMessage(child, a), b: b && showMessage(child, b) }) });
    }
  }

  /** Bytes that are known to hold a message are compared as that message. */
  private bytes(field: Field, path: string, a: Uint8Array | undefined, b: Uint8Array | undefined, depth: number): void {
    const typeName = a && this.embedded.watcherFor(field)?.(around(a));
    if (a && b && Buffer.compare(a, b) === 0) return;
    const type = typeName && depth < MAX_NESTING ? typeNamed(typeName, this.options.schema) : undefined;
    if (a && b && type) this.embeddedMessage(type, path, a, b, depth);
    else this.report({ path, sides: () => showBytes(a, b) });
  }

  /** Nothing has checked these bytes yet. Damaged ones are compared as bytes. */
  private embeddedMessage(type: MessageType, path: string, a: Uint8Array, b: Uint8Array, depth: number): void {
    if ([a, b].every((bytes) => !new Validation(type, bytes).damage)) this.message(type, path, a, b, depth);
    else if (Buffer.compare(a, b) !== 0) this.report({ path, sides: () => showBytes(a, b) });
  }

  /** Two runs of numbers, each laid out as a packed list is. */
  private numbers(field: Field, pathOf: (index: number) => string, a: Uint8Array, b: Uint8Array): void {
    if (Buffer.compare(a, b) === 0) return;
    const [x, y] = [new Cursor(a), new Cursor(b)];
    const spellAt = (bytes: Uint8Array, at: number) => {
      if (at >= bytes.length) return undefined;
      const cursor = new Cursor(bytes.subarray(at));
      cursor.read(field.wire);
      return spellScalar(field, cursor);
    };
    for (let index = 0; x.pos < a.length || y.pos < b.length; index++) {
      const [atA, atB] = [x.pos, y.pos];
      if (atA < a.length) x.read(field.wire);
      if (atB < b.length) y.read(field.wire);
      if (atA < a.length && atB < b.length && isSameNumber(field.kind, x, y, this.options)) continue;
      this.report({ path: pathOf(index), sides: () => ({ a: spellAt(a, atA), b: spellAt(b, atB) }) });
    }
  }

  /** Unknown fields match up by number, and in order within a number. */
  private unknown(path: string, a: readonly Piece[], b: readonly Piece[]): void {
    const byNumber = new Map<number, [Piece[], Piece[]]>();
    for (const [side, pieces] of [a, b].entries()) {
      for (const piece of pieces) {
        if (!byNumber.has(piece.number)) byNumber.set(piece.number, [[], []]);
        byNumber.get(piece.number)![side]!.push(piece);
      }
    }
    for (const [number, [left, right]] of byNumber) {
      const count = Math.max(left.length, right.length);
      for (let index = 0; index < count; index++) {
        const [x, y] = [left[index], right[index]];
        if (x && y && isSameUnknown(x, y)) continue;
        this.report({
          path: `${path && `${path}.`}${number}${count > 1 ? `[${index}]` : ''}`,
          sides: () =>
            x?.wire === Wire.Length && y?.wire === Wire.Length
              ? showBytes(x.value, y.value)
              : { a: x && showUnknown(x), b: y && showUnknown(y) },
        });
      }
    }
  }
}

function around(bytes: Uint8Array): Cursor {
  return Object.assign(new Cursor(bytes), { end: bytes.length });
}

function isSameNumber(kind: Kind, a: Cursor, b: Cursor, tolerance: Tolerance): boolean {
  if (kind === Kind.Float) return isWithin(tolerance, distanceBetween(a.float(), b.float()), Math.abs(b.float()));
  if (kind === Kind.Double) return isWithin(tolerance, distanceBetween(a.double(), b.double()), Math.abs(b.double()));
  if (kind === Kind.Bool) return ((a.low | a.high) === 0) === ((b.low | b.high) === 0);
  return a.low === b.low && (kind < Kind.Int64 || a.high === b.high);
}

function isSameUnknown(a: Piece, b: Piece): boolean {
  if (a.wire !== b.wire) return false;
  return a.wire === Wire.Varint ? showUnknown(a) === showUnknown(b) : Buffer.compare(a.value, b.value) === 0;
}
