import { MAX_NESTING } from '../../base/limits.ts';
import { closingQuote } from '../../input/pasted/escapes.ts';
import { excerpt, Mistake } from './mistake.ts';

export const SOURCE_FORMATS = ['text', 'json'] as const;
export type SourceFormat = (typeof SOURCE_FORMATS)[number];

/**
 * Where a value is in the text. A message has `entries`, a list has `items`, and a scalar has neither. Both are read
 * from the text each time they are gone through, so an outline takes no memory however large the message is.
 */
export interface Node {
  readonly start: number;
  readonly end: number;
  readonly entries?: Iterable<Entry>;
  readonly items?: Iterable<Node>;
}

export interface Entry {
  readonly name: string;
  readonly start: number;
  readonly hasColon: boolean;
  readonly value: Node;
}

/** JSON spends a list and an object on each level of messages. */
const MAX_BRACKETS = 2 * MAX_NESTING + 4;

/**
 * The shape of the text, with no schema and no values read. protobufjs's parsers keep no positions, so this is what
 * places their errors. It is built only when they fail, or when the text has something that they would misread.
 */
export function outline(text: string, format: SourceFormat): Node {
  return (format === 'json' ? new JsonOutliner(text) : new TextOutliner(text)).whole();
}

/** Where an entry of text format ends, with any comma or semicolon after it. */
export function endOfEntry(text: string, { value }: Entry): number {
  return new TextOutliner(text).pastSeparator(value.end);
}

export function tooDeep(at: number): Mistake {
  return new Mistake(at, `messages are nested deeper than the limit of ${MAX_NESTING}`);
}

/** A message or a list. Its end is known once its elements have been gone through, by a caller or else by itself. */
class Container implements Node {
  entries?: Iterable<Entry>;
  items?: Iterable<Node>;
  knownEnd: number | undefined;

  constructor(
    readonly start: number,
    /** Empty for a whole message in text format, which has no brackets. */
    readonly closer: string,
    readonly depth: number,
  ) {
    if (depth > MAX_BRACKETS) throw tooDeep(start);
  }

  get end(): number {
    if (this.knownEnd === undefined) for (const _ of this.entries ?? this.items!);
    return this.knownEnd!;
  }
}

/** Goes through a container afresh for each loop over it. */
class Elements<T extends Entry | Node> implements Iterable<T> {
  constructor(
    private readonly outliner: Outliner,
    private readonly container: Container,
  ) {}

  [Symbol.iterator](): Iterator<T> {
    return this.outliner.elementsOf(this.container) as Iterator<T>;
  }
}

abstract class Outliner {
  protected at = 0;
  protected abstract readonly space: RegExp;
  /** Whether the entries of a message need commas between them. */
  protected abstract readonly hasCommas: boolean;

  constructor(protected readonly text: string) {}

  protected abstract root(): Node;
  protected abstract entry(depth: number): Entry;
  protected abstract value(depth: number): Node;

  /** Goes to the end at once, to report a bracket that is never closed and not the stray fields that follow from it. */
  whole(): Node {
    const root = this.root();
    this.at = root.end;
    if (this.peek() !== '') throw this.expected('the end of the message');
    return root;
  }

  *elementsOf(container: Container): Generator<Entry | Node> {
    const { start, closer, depth, items } = container;
    const needsCommas = items !== undefined || this.hasCommas;
    this.at = start + closer.length;
    for (let isFirst = true; this.peek() !== closer; isFirst = false) {
      if (this.at >= this.text.length) throw new Mistake(start, `this \`${this.text[start]}\` is never closed`);
      if (needsCommas && !isFirst && !this.take(',')) throw this.expected(`\`,\` or \`${closer}\``);
      const entry = items ? undefined : this.entry(depth + 1);
      const value = entry?.value ?? this.value(depth + 1);
      yield entry ?? value;
      this.at = needsCommas ? value.end : this.pastSeparator(value.end);
    }
    container.knownEnd = this.at + closer.length;
  }

  pastSeparator(end: number): number {
    this.at = end;
    const next = this.peek();
    return next === ',' || next === ';' ? this.at + 1 : this.at;
  }

  /** The message or list that opens here. */
  protected container(closer: string, depth: number): Node {
    const container = new Container(this.at, closer, depth);
    if (closer === ']') container.items = new Elements(this, container);
    else container.entries = new Elements(this, container);
    return container;
  }

  /** The next character that counts, or '' at the end. */
  protected peek(): string {
    // Space and comments all open with a character up to `#`.
    while (this.text.charCodeAt(this.at) <= 0x23 && this.match(this.space));
    return this.text.charAt(this.at);
  }

  protected take(character: string): boolean {
    const isThere = this.peek() === character;
    if (isThere) this.at++;
    return isThere;
  }

  protected match(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    const isThere = pattern.test(this.text);
    if (isThere) this.at = pattern.lastIndex;
    return isThere;
  }

  protected expected(wanted: string, hint?: string): Mistake {
    const [word] = /^(?:[\w.+-]+|.)/su.exec(excerpt(this.text, this.at, this.at + 30)) ?? [];
    return new Mistake(this.at, `expected ${wanted} but found ${word ? `\`${word}\`` : 'the end'}`, hint);
  }

  protected string(): void {
    const close = closingQuote(this.text, this.at);
    if (close < 0 || this.text.slice(this.at, close).includes('\n')) {
      throw new Mistake(this.at, 'this string is not closed on its line', 'write a line break as \\n');
    }
    this.at = close + 1;
  }
}

const TEXT_NAME = /\w+|\[[^\]]{1,1000}\]/y;
const TEXT_WORD = /[\w.]+(?:(?<=\d\.?[eE])[+-]\w+)?/y;

class TextOutliner extends Outliner {
  protected readonly space = /[ \t-\r]+|#[^\n]*/y;
  protected readonly hasCommas = false;

  protected root(): Node {
    return this.container('', 0);
  }

  protected entry(depth: number): Entry {
    const start = this.at;
    if (!this.match(TEXT_NAME)) throw this.expected('a field name', this.advice());
    const written = this.text.slice(start, this.at);
    const name = written.startsWith('[') ? written.replace(/\s|#.*/g, '') : written;
    const hasColon = this.take(':');
    if (!hasColon && !/[{<[]/.test(this.peek())) throw this.expected(`\`:\` after ${name}`, this.advice());
    return { name, start, hasColon, value: this.value(depth) };
  }

  protected value(depth: number): Node {
    const first = this.peek();
    const start = this.at;
    if (first === '[') return this.container(']', depth);
    if (first === '{' || first === '<') return this.container(first === '{' ? '}' : '>', depth);
    if (first === '"' || first === "'") {
      for (;;) {
        this.string();
        const end = this.at;
        if (!/["']/.test(this.peek())) return { start, end };
      }
    }
    if (this.take('-')) this.peek();
    if (this.text.startsWith('...', this.at) || !this.match(TEXT_WORD)) throw this.expected('a value', this.advice());
    return { start, end: this.at };
  }

  private advice(): string | undefined {
    const next = this.text.slice(this.at, this.at + 3);
    if (/^(?:\.\.\.|…)/.test(next)) return 'part of the message was left out here; `decode --format text` prints all';
    if (/^\/[/*]/.test(next)) return 'a comment starts with #';
    if (/^[“”‘’]/.test(next)) return 'use straight quotes';
    const isBytes = /^(?![\t-\r])\p{Cc}/u.test(next) || /^\s*(?:b['"]|\\|[\w+/=\s-]+$)/.test(this.text.slice(0, 200));
    if (/^= ?[^=\s]/.test(next)) return 'write name: value';
    return isBytes ? 'if these are the bytes of a message, `tfwire decode` reads them' : undefined;
  }
}

const JSON_WORD = /(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)(?![\w.])/y;

class JsonOutliner extends Outliner {
  protected readonly space = /[ \t\r\n]+/y;
  protected readonly hasCommas = true;

  protected root(): Node {
    return this.value(1);
  }

  protected entry(depth: number): Entry {
    if (this.peek() !== '"') throw this.expected('a name in double quotes', this.advice());
    const start = this.at;
    const name = this.jsonString();
    if (!this.take(':')) throw this.expected('`:`');
    return { name, start, hasColon: true, value: this.value(depth) };
  }

  protected value(depth: number): Node {
    const first = this.peek();
    const start = this.at;
    if (first === '[' || first === '{') return this.container(first === '[' ? ']' : '}', depth);
    if (first === '"') this.jsonString();
    else if (!this.match(JSON_WORD)) {
      throw this.expected('a JSON value', /[A-Za-z]/.test(first) ? 'put it in double quotes' : this.advice());
    }
    return { start, end: this.at };
  }

  private advice(): string | undefined {
    const next = this.peek();
    if (/\w/.test(next)) return 'this is read as JSON; text format has no outer braces';
    if (/['“”‘’]/.test(next)) return 'JSON takes only straight double quotes';
    if (/[/#]/.test(next)) return 'JSON has no comments';
    if (next === ',' && this.text.slice(0, this.at).trim() === '')
      return 'the objects of a stream have no commas between them';
    const followsComma = this.text
      .slice(Math.max(0, this.at - 200), this.at)
      .trimEnd()
      .endsWith(',');
    return followsComma && /[\]}]/.test(next) ? 'remove the comma before it' : undefined;
  }

  private jsonString(): string {
    const start = this.at;
    this.string();
    try {
      return JSON.parse(this.text.slice(start, this.at));
    } catch {
      throw new Mistake(start, 'this string has an escape or a control character that JSON does not allow');
    }
  }
}
