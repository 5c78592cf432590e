// The tensors in protobuf messages of any type, and what each is called.
import { TfwireError, within } from '../../base/error.ts';
import { formatCount, plural } from '../../base/text.ts';
import { checkMessage } from '../../proto/binary/check.ts';
import { Validation } from '../../proto/binary/validation.ts';
import { numberOf, singleValueOf, type Value, valuesOf, wholeMessage } from '../../proto/binary/values.ts';
import { type FoundMessage, MessageFinder, pathOf } from '../../proto/path/find.ts';
import { spellKey } from '../../proto/path/syntax.ts';
import { Kind, type MessageType } from '../../schema/message-type.ts';
import { builtInType } from '../../schema/type-source.ts';
import { dtypeByName } from '../../tensor/core/dtype.ts';
import { fromElements } from '../../tensor/core/elements.ts';
import { formatSpec } from '../../tensor/core/spec.ts';
import { elementCount, fromStrings, type Tensor } from '../../tensor/core/tensor.ts';
import { decodeNpyArrays, isNpy } from '../../tensor/formats/npy/npy-read.ts';
import { histogramTensor } from '../../tensor/formats/summary.ts';
import { decodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { atRecord, type MessageRecord, openMessages, placeOf } from '../messages.ts';
import { typesSuggestedBy } from '../paths.ts';
import type { Input } from '../source.ts';
import { type FoundTensor, found, lazily, type TensorSearch } from './found.ts';

const TENSOR = 'tensorflow.TensorProto';
const EVENT = 'tensorflow.Event';
const SUMMARY_VALUE = 'tensorflow.Summary.Value';
const FEATURE = 'tensorflow.Feature';
const GRAPH = 'tensorflow.GraphDef';
const NODE = 'tensorflow.NodeDef';

/**
 * What people take tensors from. Where several fit, the first is used. A small tensor may pass for a node's text, but not
 * the other way round, so graphs come last.
 */
const USUAL_TYPES = [
  ...['TensorProto', 'Event', 'Example', 'SequenceExample', 'Summary', 'NamedTensorProto', 'AttrValue'],
  ...['serving.PredictResponse', 'serving.PredictRequest', 'GraphDef', 'NodeDef'],
].map((name) => `tensorflow.${name}`);

/** Messages that name the tensor in them, and the fields that may hold the name. */
const NAME_FIELDS: Readonly<Record<string, readonly string[]>> = {
  [SUMMARY_VALUE]: ['tag', 'node_name'],
  [NODE]: ['name'],
  'tensorflow.NamedTensorProto': ['name'],
};

const [FLOAT32, INT64] = [dtypeByName('float32'), dtypeByName('int64')];

export async function* tensorsInMessages(input: Input, search: TensorSearch): AsyncGenerator<Iterable<FoundTensor>> {
  const { from, framing, schema, notify } = search;
  const prefer = USUAL_TYPES.map(builtInType);
  const options = { from, framing, schema, notify, prefer, type: search.type, isWhole: isNpy };
  const { type, batches } = await openMessages(input, options);
  const isGuessed = !search.type && type.name !== TENSOR && !typesSuggestedBy(input.name).includes(type.name);
  if (isGuessed && prefer.includes(type)) notify?.(`read ${input.name} as ${type.name}`);
  const reader = new RecordReader(type, search);
  for await (const records of batches) yield reader.read(records);
}

class RecordReader {
  private readonly finder: MessageFinder;
  private readonly notices = new Set<string>();
  /** Once a tag has matched, a record without its bytes need not be parsed. */
  private wantedBytes: Buffer | undefined;
  /** Of the value list that was read last. */
  private listLength = 0;
  private hasGraph = false;

  constructor(
    private readonly type: MessageType,
    private readonly search: TensorSearch,
  ) {
    this.finder = new MessageFinder([TENSOR, SUMMARY_VALUE, FEATURE, GRAPH], search.schema);
  }

  *read(records: readonly MessageRecord[]): Generator<FoundTensor> {
    for (const record of records) {
      if (this.wantedBytes && !record.bytes.includes(this.wantedBytes)) continue;
      try {
        yield* this.tensorsIn(record);
      } catch (error) {
        throw atRecord(error, record);
      }
    }
  }

  /** `inGraph` takes the constants of an Event's graph in place of its summary. */
  private tensorsIn(record: MessageRecord, inGraph = false): FoundTensor[] {
    const { type, search } = this;
    const { bytes } = record;
    const place = placeOf(record);
    if (isNpy(bytes)) {
      return search.wants('') ? Array.from(decodeNpyArrays(bytes, search.dtype), (each) => found('', each, place)) : [];
    }
    if (bytes.length === 0 && type.name === TENSOR)
      throw new TfwireError('input', 'it is empty, and so is not a tensor');
    const validation = new Validation(type, bytes);
    if (validation.damage) checkMessage(type, bytes, search.schema);
    if (validation.unknownFields > 0 && type.name === TENSOR) {
      const fields = plural(validation.unknownFields, 'field');
      this.notifyOnce(
        'unknown',
        `${place}: passed over ${fields} that TensorProto does not have; try \`tfwire inspect\``,
      );
    }
    const message = wholeMessage(validation);
    const stepValue = type.name === EVENT ? get(message, 'step') : undefined;
    const step = type.name === EVENT && !inGraph ? Number(stepValue ? numberOf(stepValue) : 0) : undefined;
    const number = record.source.isStream && type.name !== EVENT ? record.number : undefined;
    const tensors: FoundTensor[] = [];
    this.finder.find(message, (at) => {
      if (typeOf(at.message) === GRAPH) return type.name !== EVENT || inGraph || this.setGraphAside(record);
      if (type.name === EVENT && !inGraph && typeOf(at.message) !== SUMMARY_VALUE) return false;
      const name = nameOf(at);
      if (!search.wants(name)) return false;
      if (name === search.name && type.name === EVENT && name !== pathOf(at)) this.wantedBytes ??= Buffer.from(name);
      const read = () => this.tensorAt(at.message);
      const tensor = name === '' ? read() : within(name, read);
      if (tensor) tensors.push(this.withListNotice({ name, spec: tensor, tensor, place, step, record: number }));
      return false;
    });
    return tensors;
  }

  /** Only the first, since TensorFlow 1 writes its graph twice: alone, and in a MetaGraphDef. */
  private setGraphAside(record: MessageRecord): false {
    if (!this.hasGraph) this.search.onGraph?.(this.constantsIn({ ...record, bytes: Buffer.from(record.bytes) }));
    this.hasGraph = true;
    return false;
  }

  private *constantsIn(record: MessageRecord): Generator<FoundTensor> {
    yield* within(placeOf(record), () => this.tensorsIn(record, true));
  }

  private tensorAt(message: Value): Tensor | undefined {
    this.listLength = 0;
    if (typeOf(message) === FEATURE) return featureTensor(message);
    const proto = typeOf(message) === TENSOR ? message : get(message, 'tensor');
    return proto ? decodeTensor(proto.bytes(), (length) => (this.listLength = length)) : oldSummaryTensor(message);
  }

  /** A list that is too short or too long is mentioned when its values are used, and not when it is only listed. */
  private withListNotice(each: FoundTensor): FoundTensor {
    const { listLength } = this;
    const count = elementCount(each.spec.shape);
    if (listLength === 0 || listLength === count) return each;
    return lazily(each, () => {
      const outcome = listLength < count ? 'repeats the last to fill it' : `takes the first ${formatCount(count)}`;
      const lengths = `${formatSpec(each.spec)} lists ${plural(listLength, 'value')}`;
      this.notifyOnce(
        listLength < count ? 'short' : 'long',
        `${each.name || each.place}: ${lengths}; like TensorFlow, tfwire ${outcome}`,
      );
      return each.tensor;
    });
  }

  private notifyOnce(topic: string, message: string): void {
    if (this.notices.size < this.notices.add(topic).size) this.search.notify?.(message);
  }
}

function nameOf(place: FoundMessage): string {
  const { message, parent, field, item } = place;
  const own = statedName(message) || (parent && typeOf(parent.message) !== NODE && statedName(parent.message));
  if (own) return own;
  if (field?.isMap) return keyText(item as Value);
  // A tensor in an attr, or one step of a feature list, lies one message below its map key.
  const key = parent?.field?.isMap ? keyText(parent.item as Value) : undefined;
  if (key !== undefined && typeOf(message) === FEATURE) return key;
  const node = key === 'value' && typeOf(parent!.parent!.message) === NODE && statedName(parent!.parent!.message);
  return node || pathOf(place);
}

function statedName(message: Value): string {
  for (const field of NAME_FIELDS[typeOf(message)] ?? []) {
    const name = get(message, field)?.bytes().toString();
    if (name) return name;
  }
  return '';
}

function keyText(key: Value): string {
  return key.field.kind === Kind.String ? key.bytes().toString() : spellKey(key);
}

/** A vector, however many values the feature has. One with no list at all is no tensor. */
function featureTensor(feature: Value): Tensor | undefined {
  const list = get(feature, 'float_list') ?? get(feature, 'int64_list') ?? get(feature, 'bytes_list');
  if (!list) return undefined;
  if (list.field.name === 'bytes_list') {
    const strings = listOf(list, 'value', (value) => value.bytes());
    return fromStrings([strings.length], strings);
  }
  const numbers = listOf(list, 'value', numberOf);
  return fromElements(list.field.name === 'float_list' ? FLOAT32 : INT64, [numbers.length], numbers);
}

/** The values that TensorFlow 1 logged in fields of their own. */
function oldSummaryTensor(value: Value): Tensor | undefined {
  const scalar = get(value, 'simple_value');
  if (scalar) return fromElements(FLOAT32, [], [numberOf(scalar)]);
  const histogram = get(value, 'histo');
  if (histogram) return histogramTensor(histogram.bytes());
  const [image, audio] = [get(value, 'image'), get(value, 'audio')];
  const encoded = image ? get(image, 'encoded_image_string') : audio && get(audio, 'encoded_audio_string');
  return encoded && fromStrings([], [encoded.bytes()]);
}

function typeOf(message: Value): string {
  return message.field.child!.name;
}

function fieldOf(message: Value, name: string) {
  return message.field.child!.fields.find((field) => field.name === name)!;
}

function get(message: Value, name: string): Value | undefined {
  return singleValueOf(message, fieldOf(message, name));
}

function listOf<T>(message: Value, name: string, read: (value: Value) => T): T[] {
  const values = valuesOf(message, fieldOf(message, name));
  const list: T[] = [];
  for (let value = values.next(); value; value = values.next()) list.push(read(value));
  return list;
}
