// Builds wire bytes by hand, so that tests can write what no serializer would.
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { loadUserSchema } from '../../../src/schema/user-schema.ts';

export const SAMPLE_DIR = fileURLToPath(new URL('.', import.meta.url));
const samples = loadUserSchema([`${SAMPLE_DIR}modern.proto`, `${SAMPLE_DIR}legacy.proto`], [SAMPLE_DIR]);
export const sample = (name) => samples.exactType(`sample.${name}`);

export const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
export const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

export function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export const tag = (number, wire) => varint(number * 8 + wire);
export const int = (number, value) => join(tag(number, 0), varint(value));
export const group = (number, ...parts) => join(tag(number, 3), ...parts, tag(number, 4));
export const float64 = (number, value) => join(tag(number, 1), new Uint8Array(Float64Array.of(value).buffer));
export const packedFloats = (values) => new Uint8Array(Float32Array.from(values).buffer);

export function len(number, ...parts) {
  const payload = join(...parts);
  return join(tag(number, 2), varint(payload.length), payload);
}

/** `inner` wrapped in field `number`, `depth` times over. */
export function nest(number, depth, inner = Buffer.alloc(0), wrap = len) {
  return depth === 0 ? inner : nest(number, depth - 1, wrap(number, inner), wrap);
}

const bytesOf = (length) => fc.uint8Array({ minLength: length, maxLength: length });
const anyVarint = fc
  .oneof(fc.integer({ min: -2, max: 3 }), fc.integer(), fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n))
  .map(varint);
const anyText = fc.oneof(fc.constantFrom('', 'a', 'b', '__proto__'), fc.string(), fc.string({ unit: 'binary' }));

function anyValue(type, resolved) {
  if (resolved) return fc.integer({ min: -1, max: 3 }).map(varint);
  if (type === 'bool') return fc.constantFrom(0, 1, 2).map(varint);
  if (type === 'string') return anyText.map((text) => join(varint(Buffer.byteLength(text)), text));
  if (type === 'bytes') return fc.uint8Array().map((bytes) => join(varint(bytes.length), bytes));
  if (type === 'float') return fc.oneof(fc.float(), fc.constant(0)).map((value) => packedFloats([value]));
  if (type === 'double') return fc.oneof(fc.double(), fc.constant(0)).map((value) => float64(1, value).subarray(1));
  return type.includes('fixed') ? bytesOf(type.endsWith('64') ? 8 : 4) : anyVarint;
}

const anyUnknown = fc.oneof(
  anyVarint.map((value) => join(tag(900, 0), value)),
  bytesOf(8).map((value) => join(tag(901, 1), value)),
  bytesOf(4).map((value) => join(tag(902, 5), value)),
  fc.uint8Array().map((value) => len(903, value)),
  anyVarint.map((value) => group(904, len(1, tag(2, 0), value), group(3))),
  // A known number with the wrong wire type.
  bytesOf(8).map((value) => join(tag(2, 1), value)),
);

/** Valid messages of `type` whose fields come in any order, any number of times. */
export function anyMessage(type, { unknown = false, depth = 3 } = {}) {
  const cache = new Map();

  function message(of, levels) {
    const key = `${of.fullName} ${levels}`;
    if (!cache.has(key)) {
      const fields = of.fieldsArray.filter((each) => levels > 0 || !(each.resolvedType instanceof protobuf.Type));
      const choices = [...fields.map((each) => field(each, levels)), ...(unknown ? [anyUnknown] : [])];
      const parts = fc.array(fc.oneof(...choices), { maxLength: 4 + 8 * levels, size: 'max' });
      const byTag = (a, b) => protobuf.Reader.create(a).uint32() - protobuf.Reader.create(b).uint32();
      cache.set(
        key,
        fc.tuple(parts, fc.boolean()).map(([list, inOrder]) => join(...(inOrder ? list.toSorted(byTag) : list))),
      );
    }
    return cache.get(key);
  }

  function single(number, typeName, resolved, levels) {
    if (resolved instanceof protobuf.Type) {
      return message(resolved, levels - 1).map((bytes) => (resolved.group ? group : len)(number, bytes));
    }
    return anyValue(typeName, resolved).map((value) => join(tag(number, protobuf.types.basic[typeName] ?? 0), value));
  }

  function field({ id, type: typeName, resolvedType, keyType, repeated }, levels) {
    if (keyType) {
      const [key, value] = [single(1, keyType, null, levels), single(2, typeName, resolvedType, levels)];
      // protobufjs tells an absent 64-bit key from 0, and protoc rewrites an entry that a closed enum turns away.
      const isPlain = keyType.endsWith('64') || resolvedType?.name === 'Size';
      const parts = isPlain ? fc.tuple(key, value) : fc.array(fc.oneof(key, value), { maxLength: 3 });
      return parts.map((list) => len(id, ...list));
    }
    const one = single(id, typeName, resolvedType, levels);
    if (!repeated || resolvedType instanceof protobuf.Type || typeName === 'string') return one;
    return fc.oneof(
      one,
      fc.array(anyValue(typeName, resolvedType)).map((values) => len(id, ...values)),
    );
  }

  return message(type.reflection, depth);
}

/** Valid messages with a few bytes changed, dropped or cut off. */
export function anyDamaged(messages) {
  const edit = fc.tuple(fc.nat(), fc.constantFrom('set', 'drop', 'cut'), fc.nat(255));
  return fc.tuple(messages, fc.array(edit, { minLength: 1, maxLength: 2 })).map(([message, edits]) =>
    edits.reduce((bytes, [place, kind, byte]) => {
      const at = place % (bytes.length + 1);
      return join(bytes.subarray(0, at), kind === 'set' ? [byte] : [], kind === 'cut' ? [] : bytes.subarray(at + 1));
    }, message),
  );
}
