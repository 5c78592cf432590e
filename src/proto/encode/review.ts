import protobuf from 'protobufjs/light.js';
import { messageOf } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { nameOf } from '../../schema/declaration.ts';
import { unknownName } from '../../schema/lookup.ts';
import { isMispadded, respellNumber } from './json-pitfalls.ts';
import { parseWithLibrary } from './library.ts';
import { excerpt, Mistake } from './mistake.ts';
import { type Entry, endOfEntry, type Node, outline, tooDeep } from './outline.ts';
import { encodeNumbered, isNumbered } from './unknown-fields.ts';
import { describeWanted, suggestAmong, suggestValue } from './values.ts';
import { ANY, type FieldView, fieldsOf, holding, keyOf, UNKNOWN_FIELDS, type Views } from './views.ts';

/** Types that JSON spells in a way of their own. */
const SPECIAL_JSON = /^\.google\.protobuf\.(?:Duration|Timestamp|FieldMask|Struct|\w*Value)$/;
const WRAPPER = /^\.google\.protobuf\.(?!List)\w+Value$/;

export interface ReviewSettings {
  readonly discardUnknown: boolean;
  /** Tries each value by itself, which is slow, and needed only to place a refusal. */
  readonly triesValues: boolean;
}

/**
 * Goes through the text beside its type. It throws the first mistake with its place, or returns the text respelt
 * wherever protobufjs would refuse or misread something valid. Whether a value is valid is still left to protobufjs.
 */
export function review(view: protobuf.Type, text: string, views: Views, settings: ReviewSettings): string {
  const reviewer = new Reviewer(text, views, settings);
  reviewer.value(holding(view), outline(text, views.format), '', 0);
  return reviewer.respelt();
}

class Reviewer {
  readonly #pieces: string[] = [];
  #copied = 0;
  readonly #holders = new Map<FieldView, protobuf.Type>();
  readonly #isJson: boolean;

  constructor(
    private readonly text: string,
    private readonly views: Views,
    private readonly settings: ReviewSettings,
  ) {
    this.#isJson = views.format === 'json';
  }

  respelt(): string {
    return this.#pieces.join('') + this.text.slice(this.#copied);
  }

  /** One value of `field`: the whole of a singular field, or an element of a list or map. */
  value(field: FieldView, node: Node, path: string, depth: number): void {
    const type = field.resolvedType;
    if (!(type instanceof protobuf.Type) || (this.#isJson && SPECIAL_JSON.test(type.fullName))) {
      this.#scalar(
        type instanceof protobuf.Type && WRAPPER.test(type.fullName) ? fieldsOf(type)[0]! : field,
        node,
        path,
      );
    } else if (!node.entries) {
      throw this.#mismatch(
        field,
        node,
        path,
        node.items && path === '' ? `write one object after another, as jq '.[]' does` : undefined,
      );
    } else if (depth > MAX_NESTING) {
      throw tooDeep(node.start);
    } else if (this.#isJson && type.fullName === ANY) {
      this.#jsonAny(node, [...node.entries], path, depth);
    } else {
      this.#message(type, node, node.entries, path, depth);
    }
  }

  #message(type: protobuf.Type, node: Node, entries: Iterable<Entry>, path: string, depth: number): void {
    const given = new Set<FieldView>();
    const chosen = new Map<protobuf.OneOf, FieldView>();
    for (const entry of entries) {
      const field = this.#fieldFor(type, entry, path, depth);
      if (!field) continue;
      const here = path === '' ? entry.name : `${path}.${entry.name}`;
      if (given.has(field) && (this.#isJson || !field.repeated)) {
        const hint = path === '' && !this.#isJson ? 'in a stream, put `# record N` above each message' : undefined;
        throw new Mistake(entry.start, `${here} is given twice`, hint);
      }
      given.add(field);
      if (this.#isJson && this.#word(entry.value) === 'null') continue;
      const rival = field.partOf && chosen.get(field.partOf);
      if (rival) throw new Mistake(entry.start, `${here} cannot be given with ${rival.protoName}: they share a oneof`);
      if (field.partOf) chosen.set(field.partOf, field);
      this.#field(field, entry, here, depth + 1);
    }
    const missing = fieldsOf(type).find((field) => field.required && !given.has(field));
    if (missing) throw new Mistake(node.start, `${nameOf(type)} lacks its required field ${missing.protoName}`);
  }

  /** The field that `entry` names, or undefined once an entry that names none has been dealt with. */
  #fieldFor(type: protobuf.Type, entry: Entry, path: string, depth: number): FieldView | undefined {
    const { name, start, value } = entry;
    const field = fieldsOf(type).find((each) => isNamed(each, name, this.#isJson));
    if (field) return field;
    if (!this.#isJson && type.fullName === ANY && name.includes('/')) {
      this.value(holding(this.#typeAt(name.slice(1, -1), start)), value, path, depth + 1);
    } else if (this.settings.discardUnknown || (!this.#isJson && type.isReservedName(name))) {
      if (!this.#isJson) this.#replace(start, endOfEntry(this.text, entry), '');
    } else if (!this.#isJson && isNumbered(entry) && type.get(`.${UNKNOWN_FIELDS}`)) {
      const escaped = encodeNumbered(this.text, entry).toString('hex').replace(/../g, '\\x$&');
      this.#replace(start, value.end, `[${UNKNOWN_FIELDS}]:"${escaped}"`);
    } else {
      const names = fieldsOf(type).map((each) => spellingOf(each, this.#isJson && !name.includes('_')));
      const reason = `${nameOf(type)} has no field "${name}"`;
      throw new Mistake(start, path === '' ? reason : `${path}: ${reason}`, suggestAmong(name, names, 'fields'));
    }
    return undefined;
  }

  #field(field: FieldView, { value, hasColon }: Entry, path: string, depth: number): void {
    if (!hasColon && !(field.resolvedType instanceof protobuf.Type)) {
      throw value.items ? new Mistake(value.start, `${path} needs a \`:\``) : this.#mismatch(field, value, path);
    }
    if (field.map) {
      this.#jsonMap(field, value, path, depth + 1);
    } else if (field.repeated && value.items) {
      let index = 0;
      for (const item of value.items) this.value(field, item, `${path}[${index++}]`, depth);
    } else if (field.repeated && this.#isJson) {
      throw new Mistake(value.start, `${path}: expected a list but found ${this.#quote(value)}`, 'put it in [ ]');
    } else {
      this.value(field, value, path, depth);
    }
  }

  #jsonMap(field: FieldView, node: Node, path: string, depth: number): void {
    if (!node.entries) throw new Mistake(node.start, `${path}: expected an object but found ${this.#quote(node)}`);
    const keys = new Set<string>();
    for (const { name, start, value } of node.entries) {
      const here = `${path}[${JSON.stringify(name)}]`;
      if (keys.size === keys.add(name).size) throw new Mistake(start, `${here} is given twice`);
      const key = keyOf(field);
      if (key.type !== 'string' && this.#refusal(key, key.type === 'bool' ? name : JSON.stringify(name))) {
        throw new Mistake(start, `${here}: the key must be ${describeWanted(key, 'json')}`);
      }
      this.value(field, value, here, depth);
    }
  }

  #jsonAny(node: Node, entries: readonly Entry[], path: string, depth: number): void {
    if (entries.length === 0) return;
    const url = entries.find(({ name }) => name === '@type');
    const rest = entries.filter((entry) => entry !== url);
    if (!url) throw new Mistake(node.start, `${path || 'the message'} is an Any, and needs an "@type"`);
    const type = this.#typeAt(String(JSON.parse(this.#word(url.value))), url.value.start);
    if (!SPECIAL_JSON.test(type.fullName) && type.fullName !== ANY) {
      this.#message(type, node, rest, path, depth + 1);
      return;
    }
    for (const { name, start, value } of rest) {
      if (name === 'value') this.value(holding(type), value, path, depth + 1);
      else if (!this.settings.discardUnknown) throw new Mistake(start, `an Any of ${nameOf(type)} has only a "value"`);
    }
  }

  #typeAt(url: string, at: number): protobuf.Type {
    const name = url.slice(url.lastIndexOf('/') + 1);
    const type = this.views.named(name);
    if (type) return type;
    const { message, hint } = unknownName('type', name, this.views.settings.schema.typeNames());
    throw new Mistake(at, message, hint);
  }

  #scalar(field: FieldView, node: Node, path: string): void {
    const word = this.#word(node);
    const respelt = this.#isJson ? respellNumber(word, field.type) : undefined;
    if (respelt) this.#replace(node.start, node.end, respelt);
    const isBrokenBase64 = this.#isJson && field.type === 'bytes' && word[0] === '"' && isMispadded(JSON.parse(word));
    const isStrayNull =
      this.#isJson && word === 'null' && !/\.(?:Null)?Value$/.test(field.resolvedType?.fullName ?? '');
    if (isBrokenBase64 || isStrayNull) throw this.#mismatch(field, node, path);
    const refusal = this.#refusal(field, respelt ?? word);
    if (!refusal) return;
    if (/max depth/.test(refusal)) throw tooDeep(node.start);
    if (/UTF-8|surrogate/.test(refusal)) {
      throw new Mistake(node.start, `${path}: the string is not valid UTF-8`, 'only a bytes field holds any bytes');
    }
    if (/escape|duplicate key/.test(refusal)) throw new Mistake(node.start, `${path}: ${refusal.split(' (line')[0]}`);
    const hint = node.items ? 'it holds one value, not a list' : suggestValue(field, word, this.views.format);
    throw this.#mismatch(field, node, path, hint);
  }

  /** Why protobufjs will not take `word` as a value of `field`, if it will not. */
  #refusal(field: FieldView, word: string): string | undefined {
    if (!this.settings.triesValues) return undefined;
    const holder = this.#holders.get(field) ?? this.views.holder(field);
    if (field.name !== 'key') this.#holders.set(field, holder);
    try {
      parseWithLibrary(
        holder,
        this.#isJson ? `{"v":${word}}` : `v:${word}`,
        this.views.format,
        this.settings.discardUnknown,
      );
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  #mismatch(field: FieldView, node: Node, path: string, hint?: string): Mistake {
    const reason = `expected ${describeWanted(field, this.views.format)} but found ${this.#quote(node)}`;
    return new Mistake(node.start, path === '' ? reason : `${path}: ${reason}`, hint);
  }

  #word({ start, end }: Node): string {
    return this.text.slice(start, end);
  }

  #quote({ start, end }: Node): string {
    return excerpt(this.text, start, end);
  }

  #replace(start: number, end: number, replacement: string): void {
    this.#pieces.push(this.text.slice(this.#copied, start), replacement);
    this.#copied = end;
  }
}

function isNamed(field: FieldView, name: string, isJson: boolean): boolean {
  if (field.declaringField) return name === spellingOf(field, isJson);
  if (isJson) return name === field.jsonName || name === field.protoName;
  return name === field.protoName || (field.delimited && name === field.resolvedType?.name);
}

function spellingOf(field: FieldView, isJson: boolean): string {
  if (field.declaringField) return `[${nameOf(field.declaringField)}]`;
  return isJson ? field.jsonName : field.protoName;
}
