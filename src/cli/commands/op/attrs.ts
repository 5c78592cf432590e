import { TfwireError, within } from '../../../base/error.ts';
import { didYouMean } from '../../../base/suggest.ts';
import { parseMessage } from '../../../proto/encode/parse-message.ts';
import { codec, type Init } from '../../../schema/codec.ts';
import type { AttrValue } from '../../../schema/generated/messages.ts';
import type { Op } from '../../../sim/runtime/ops/op.ts';
import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { parseShape, parseShapes } from '../../../tensor/core/spec.ts';
import { shapeToProto, toTensorProto } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { parseInt64 } from '../handle/key.ts';
import { readTensorArgument } from './inputs.ts';

const ATTR_VALUE = codec('tensorflow.AttrValue');

export type Attrs = Record<string, Init<AttrValue>>;

/** How to read each kind of attr. `earlier` holds the attrs given before this one. */
const READERS: Record<string, (text: string, earlier: Attrs) => Init<AttrValue> | Promise<Init<AttrValue>>> = {
  string: (text) => ({ s: Buffer.from(text) }),
  int: (text) => ({ i: parseInt64(text) }),
  float: (text) => ({ f: parseFloatAttr(text) }),
  bool(text) {
    if (!/^(true|false)$/i.test(text)) throw new TfwireError('usage', `"${text}" is neither true nor false`);
    return { b: text.toLowerCase() === 'true' };
  },
  type: (text) => ({ type: dtypeByName(text).id }),
  shape: (text) => ({ shape: text === 'unknown' ? { unknownRank: true } : shapeToProto(parseShape(text)) }),
  func: (name) => ({ func: { name } }),
  tensor: async (text, { dtype }) => ({ tensor: toTensorProto(await readTensorArgument(text, dtype?.type)) }),
  'list(type)': (text) => ({ list: { type: listed(text).map((name) => dtypeByName(name).id) } }),
  'list(int)': (text) => ({ list: { i: listed(text).map(parseInt64) } }),
  'list(float)': (text) => ({ list: { f: listed(text).map(parseFloatAttr) } }),
  'list(string)': (text) => ({
    list: { s: listed(text).map((each) => Buffer.from(each.replace(/^(["'])(.*)\1$/s, '$2'))) },
  }),
  'list(func)': (text) => ({ list: { func: listed(text).map((name) => ({ name })) } }),
  'list(shape)': (text) => ({ list: { shape: parseShapes(text).map(shapeToProto) } }),
};

/** Reads `NAME=VALUE` flags. The op says what kind each is; `{...}` is an AttrValue in text format, for any op. */
export async function parseAttrs(op: Op | undefined, flags: readonly string[]): Promise<Attrs> {
  const pairs = flags.map(splitFlag);
  const kindOf = (name: string) => op?.attrs.find((attr) => attr.name === name)?.type;
  const attrs: Attrs = Object.create(null);
  // A tensor comes last, since it takes its dtype from another attr.
  for (const [name, text] of pairs.toSorted(
    ([a], [b]) => Number(kindOf(a) === 'tensor') - Number(kindOf(b) === 'tensor'),
  )) {
    const spelledOut = /^\{(?!\s*")(.*)\}$/s.exec(text)?.[1];
    if (spelledOut !== undefined) {
      attrs[name] = within(`--attr ${name}`, () => ATTR_VALUE.decode(parseMessage(ATTR_VALUE.type, spelledOut)));
    } else {
      // An op we do not know is for the worker to refuse.
      const read = READERS[op ? (kindOf(name) ?? '') : 'string'];
      if (!read) throw unknownAttr(op!, name);
      attrs[name] = await within(`--attr ${name}`, () => read(text, attrs));
    }
  }
  return attrs;
}

/** The items of `a,b` or `[a, b]`. */
function listed(text: string): string[] {
  const inner = text.trim().replace(/^\[(.*)\]$/s, '$1');
  return inner.trim() === '' ? [] : inner.split(',').map((item) => item.trim());
}

function parseFloatAttr(text: string): number {
  const value = Number(text.replace(/inf$/i, 'Infinity'));
  if (text.trim() !== '' && (!Number.isNaN(value) || /^nan$/i.test(text))) return value;
  throw new TfwireError('usage', `"${text}" is not a number`);
}

function splitFlag(flag: string): [string, string] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(flag) ?? [];
  if (name !== undefined && value !== undefined) return [name.trim(), value];
  throw new TfwireError('usage', `--attr ${flag} is not NAME=VALUE`, { hint: 'write --attr dtype=float32' });
}

function unknownAttr(op: Op, name: string): TfwireError {
  const names = op.attrs.map((attr) => attr.name).filter((known) => !known.startsWith('_'));
  return new TfwireError('usage', `the op has no attr "${name}"`, {
    hint: didYouMean(name, names) ?? `it has ${names.join(', ') || 'none'}; --attr '${name}={i: 1}' sends one anyway`,
  });
}
