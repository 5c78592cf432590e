// Compares two messages where they lie, reading each field as a parser would.
import { Wire } from '../../base/cursor.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { sameSpec } from '../../tensor/core/spec.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Arrangement } from '../binary/arrange.ts';
import { ANY, embeddedTypeName, TENSOR, typeInAny } from '../binary/embedded.ts';
import {
  arrangementOf,
  countOf,
  numberOf,
  partOfEntry,
  singleValueOf,
  unknownRanges,
  unknownValuesOf,
  type Value,
  type Values,
  valuesOf,
  zeroOf,
} from '../binary/values.ts';
import { anyPath, fieldPath, itemPath } from '../path/syntax.ts';
import { type Difference, distanceBetween, isWithin, type Tolerance } from './difference.ts';
import { Pairing } from './pairing.ts';
import { type Ignored, type IgnoreTest, ignoreTestFor, Keys, resolveIgnored } from './rules.ts';
import { showValues } from './show.ts';
import { diffTensors } from './tensors.ts';

export interface DiffOptions extends Tolerance {
  /** Paths that are not compared. */
  readonly ignore?: readonly string[] | undefined;
  /** Fields by which the items of a list are matched, wherever its items have them. */
  readonly keys?: readonly string[] | undefined;
  readonly schema?: TypeSource | undefined;
}

/** Two messages of one type, and where they are. */
interface Parents {
  readonly a: Value;
  readonly b: Value;
  readonly path: string;
  readonly depth: number;
  /** The key of the nearest map entry around them, which can say what a bytes field holds. */
  readonly mapKey: Value | undefined;
}

/** An item of a list, and its place in that. */
interface Item {
  readonly value: Value;
  readonly index: number;
  readonly path: string;
}

const TENSOR_CONTENT = 4;
const TENSOR_VERSION = 3;

export class MessageDiffer {
  readonly keys: Keys;
  private readonly ignored: Ignored;

  /** Throws a usage error for a path or a key that `type` lacks. */
  constructor(
    type: MessageType,
    private readonly options: DiffOptions,
    private readonly report: (difference: Difference) => void,
  ) {
    this.ignored = resolveIgnored(type, options.ignore ?? [], options.schema);
    this.keys = new Keys(type, options.keys ?? [], options.schema);
  }

  /** Reports each difference in meaning between two sound messages, in order of field number. */
  compare(a: Value | undefined, b: Value | undefined): void {
    if (a && b) this.messages({ a, b, path: '', depth: 0, mapKey: undefined }, this.ignored);
    else this.differ('', a, b);
  }

  private messages(parents: Parents, ignored: Ignored): void {
    const { a, b } = parents;
    if (hasSameBytes(a, b)) return;
    const type = a.field.child!;
    const [left, right] = [arrangementOf(a), arrangementOf(b)];
    const byValue = type.name === TENSOR && ignored.every(([step]) => step!.number === TENSOR_VERSION);
    const isCompared = byValue && this.tensors(parents, left, right);
    for (const field of type.fields) {
      if (!left.known[field.index] && !right.known[field.index]) continue;
      const test = isCompared && field.number !== TENSOR_VERSION ? undefined : ignoreTestFor(ignored, field.number);
      if (!test) continue;
      const path = fieldPath(parents.path, field.name);
      if (!field.repeated) {
        const absent = field.implicit ? zeroOf(field) : undefined;
        this.pair(
          parents,
          test,
          path,
          singleValueOf(a, field, left) ?? absent,
          singleValueOf(b, field, right) ?? absent,
          0,
        );
        continue;
      }
      const [itemsA, itemsB] = [valuesOf(a, field, left), valuesOf(b, field, right)];
      if (field.isMap) this.byMapKey(parents, test, path, itemsA, itemsB);
      else if (field.child && this.keys.appliesTo(field.child)) this.byKey(parents, test, path, [itemsA, itemsB]);
      else this.byPosition(parents, test, itemsA, itemsB, (index) => itemPath(path, index));
    }
    if (left.unknown.length + right.unknown.length > 0) this.unknownFields(parents, ignored, left, right);
  }

  /** Compares two tensors by their values. False if they must be compared field by field. */
  private tensors({ a, b, path }: Parents, ...arrangements: Arrangement[]): boolean {
    const [x, y] = [tensorIn(a.bytes()), tensorIn(b.bytes())];
    if (!x || !y) return false;
    // The elements of a resource or a variant are messages, which have paths if they are in a list.
    const content = a.field.child!.find((TENSOR_CONTENT << 3) | Wire.Length)!;
    if (x.dtype.message && sameSpec(x, y) && arrangements.every(({ known }) => !known[content.index])) return false;
    const difference = diffTensors(path, x, y, this.options);
    if (difference) this.report(difference);
    return true;
  }

  private byPosition(
    parents: Parents,
    test: IgnoreTest,
    itemsA: Values,
    itemsB: Values,
    pathOf: (index: number) => string,
  ): void {
    for (let index = 0; ; index++) {
      const a = itemsA.next();
      const b = itemsB.next();
      if (!a && !b) return;
      if (!a || !b || !this.isPlainlySame(a, b)) this.pair(parents, test, pathOf(index), a, b, index);
    }
  }

  /** Takes the keys of A in order, and then those that only B has. */
  private byMapKey(parents: Parents, test: IgnoreTest, path: string, entriesA: Values, entriesB: Values): void {
    const pathOf = (entry: Value) => itemPath(path, partOfEntry(entry, 0));
    const inB = new Map<string, Value>();
    for (let b = entriesB.next(); b; b = entriesB.next()) inB.set(pathOf(b), b);
    for (let a = entriesA.next(); a; a = entriesA.next()) {
      const at = pathOf(a);
      this.pair(parents, test, at, a, inB.get(at), 0);
      inB.delete(at);
    }
    for (const [at, b] of inB) this.pair(parents, test, at, undefined, b, 0);
  }

  private byKey(parents: Parents, test: IgnoreTest, path: string, lists: readonly [Values, Values]): void {
    const pairing = new Pairing<Item>((a, b) => {
      const item = (a ?? b)!;
      this.pair(parents, test, item.path, a?.value, b?.value, item.index, b?.index);
    });
    const seen = [new Map<string, number>(), new Map<string, number>()];
    for (let index = 0, hasMore = true; hasMore; index++) {
      hasMore = false;
      for (const side of [0, 1] as const) {
        const value = lists[side].next();
        if (!value) continue;
        hasMore = true;
        const key = this.keys.selectorOf(value);
        const earlier = seen[side]!.get(key) ?? 0;
        seen[side]!.set(key, earlier + 1);
        const itemAt = key === '' ? itemPath(path, index) : earlier > 0 ? itemPath(path + key, earlier) : path + key;
        pairing.add(side, key, { value, index, path: itemAt });
      }
    }
    pairing.finish();
  }

  /** Unknown fields match up by number, and in order within a number. */
  private unknownFields(parents: Parents, ignored: Ignored, left: Arrangement, right: Arrangement): void {
    const { a, b } = parents;
    const [inA, inB] = [unknownRanges(a, left), unknownRanges(b, right)];
    for (const number of new Set([...inA.keys(), ...inB.keys()])) {
      const test = ignoreTestFor(ignored, number);
      if (!test) continue;
      const read = () =>
        [unknownValuesOf(a, number, inA.get(number) ?? []), unknownValuesOf(b, number, inB.get(number) ?? [])] as const;
      const path = fieldPath(parents.path, number);
      const isList = read().some((values) => countOf(values) > 1);
      this.byPosition(parents, test, ...read(), (index) => (isList ? itemPath(path, index) : path));
    }
  }

  private pair(
    parents: Parents,
    test: IgnoreTest,
    path: string,
    a: Value | undefined,
    b: Value | undefined,
    indexA: number,
    indexB = indexA,
  ): void {
    const ignoredInA = a && test(parents.a, a, indexA);
    const ignoredInB = b && test(parents.b, b, indexB);
    if ((a && !ignoredInA) || (b && !ignoredInB)) return;
    const ignored = ignoredInA?.length ? ignoredInA : (ignoredInB ?? ignoredInA!);
    const { field } = (a ?? b)!;
    if (field.isMap) this.entries(parents, ignored, path, a, b);
    else this.values(parents, ignored, path, a, b);
  }

  /** An entry stands for its value, under the same path. */
  private entries(parents: Parents, ignored: Ignored, path: string, a: Value | undefined, b: Value | undefined): void {
    const test = ignoreTestFor(ignored, 2);
    const either = (a ?? b)!;
    const inside = { a: a ?? either, b: b ?? either, path, depth: parents.depth + 1, mapKey: partOfEntry(either, 0) };
    if (test) this.pair(inside, test, path, a && partOfEntry(a, 1), b && partOfEntry(b, 1), 0);
  }

  private values(parents: Parents, ignored: Ignored, path: string, a: Value | undefined, b: Value | undefined): void {
    if (a && b && this.isPlainlySame(a, b)) return;
    const { depth, mapKey } = parents;
    if (a && b && a.field === b.field) {
      if (a.field.child) {
        this.messages({ a, b, path, depth: depth + 1, mapKey }, ignored);
        return;
      }
      const type =
        a.field.kind === Kind.Bytes && depth < MAX_NESTING ? this.typeInside(parents, a.field, ignored) : undefined;
      // Bytes that turn out to be damaged are compared as bytes.
      const [x, y] = [type && a.openAs(type), type && b.openAs(type)];
      if (x && y) {
        const inner = parents.a.field.child!.name === ANY ? anyPath(parents.path, type!.name) : path;
        this.messages({ a: x, b: y, path: inner, depth: depth + 1, mapKey }, ignored);
        return;
      }
    }
    this.differ(path, a, b);
  }

  /** The type of the message in a bytes field: a known one, or the one that an ignored path reads there. */
  private typeInside({ a, b, mapKey }: Parents, field: Field, ignored: Ignored): MessageType | undefined {
    const isAny = a.field.child!.name === ANY;
    const name = !isAny ? embeddedTypeName(field, mapKey) : typeInAny(a) === typeInAny(b) ? typeInAny(a) : undefined;
    return (name === undefined ? undefined : typeNamed(name, this.options.schema)) ?? ignored[0]?.[0]?.owner;
  }

  /** Whether two values match, as far as can be told without looking inside a message. */
  private isPlainlySame(a: Value, b: Value): boolean {
    const { kind } = a.field;
    if (a.field !== b.field) return false;
    if (kind >= Kind.String) return hasSameBytes(a, b);
    const x = numberOf(a);
    const y = numberOf(b);
    if (kind !== Kind.Float && kind !== Kind.Double) return x === y;
    return isWithin(this.options, distanceBetween(x as number, y as number), Math.abs(y as number));
  }

  private differ(path: string, a: Value | undefined, b: Value | undefined): void {
    this.report({ path, sides: () => showValues(a, b) });
  }
}

/** Up to this length, a loop costs less than a call into Node. */
const SHORT_BYTES = 64;

function hasSameBytes(a: Value, b: Value): boolean {
  const length = a.end - a.start;
  if (length !== b.end - b.start) return false;
  if (length > SHORT_BYTES) return a.bytes().equals(b.bytes());
  const [x, y] = [a.source.bytes, b.source.bytes];
  for (let at = 0; at < length; at++) if (x[a.start + at] !== y[b.start + at]) return false;
  return true;
}
