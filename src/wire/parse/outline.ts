import { MAX_NESTING } from '../../common/limits.ts';
import { closingQuote } from '../pasted/escapes.ts';
import { excerpt, Mistake } from './mistake.ts';

export const SOURCE_FORMATS = ['text', 'json'] as const;
export type SourceFormat = (typeof SOURCE_FORMATS)[number];

/** Where a value is in the text. A message has `entries`, a list has `items`, and a scalar has neither. */
export interface Node {
  readonly start: number;
  readonly end: number;
  readonly entries?: readonly Entry[];
  readonly items?: readonly Node[];
}

export interface Entry {
  readonly name: string;
  readonly start: number;
  /** Past any comma or semicolon of text format. */
  readonly end: number;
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
  return format === 'json' ? new JsonOutliner(text).whole() : new TextOutliner(text).whole();
}

abstract class Outliner {
  protected at = 0;
  private depth = 0;
  protected abstract readonly space: RegExp;

  constructor(protected readonly text: string) {}

  protected abstract value(): Node;

  /** The next character that counts, or '' at the end. */
  protected peek(): string {
    while (this.match(this.space));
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

  /** Reads from an opening bracket through `closer`. */
  protected bracketed<T>(closer: string, needsCommas: boolean, element: () => T): T[] {
    const open = this.at++;
    if (++this.depth > MAX_BRACKETS) throw tooDeep(open);
    const elements: T[] = [];
    while (!this.take(closer)) {
      if (this.peek() === '') throw new Mistake(open, `this \`${this.text[open]}\` is never closed`);
      if (needsCommas && elements.length > 0 && !this.take(',')) throw this.expected(`\`,\` or \`${closer}\``);
      elements.push(element());
    }
    this.depth--;
    // An array that has grown keeps room for a dozen more, which adds up over millions of messages.
    return elements.slice();
  }

  protected list(): Node {
    const start = this.at;
    const items = this.bracketed(']', true, () => this.value());
    return { start, items, end: this.at };
  }
}

export function tooDeep(at: number): Mistake {
  return new Mistake(at, `messages are nested deeper than the limit of ${MAX_NESTING}`);
}

const TEXT_NAME = /\w+|\[[^\]]{1,1000}\]/y;
const TEXT_WORD = /[\w.]+(?:(?<=\d\.?[eE])[+-]\w+)?/y;

class TextOutliner extends Outliner {
  protected readonly space = /[ \t-\r]+|#[^\n]*/y;

  whole(): Node {
    const entries: Entry[] = [];
    while (this.peek() !== '') entries.push(this.entry());
    return { start: 0, end: this.at, entries };
  }

  private entry(): Entry {
    const start = this.at;
    if (!this.match(TEXT_NAME)) throw this.expected('a field name', this.advice());
    const written = this.text.slice(start, this.at);
    const name = written.startsWith('[') ? written.replace(/\s|#.*/g, '') : written;
    const hasColon = this.take(':');
    if (!hasColon && !/[{<[]/.test(this.peek())) throw this.expected(`\`:\` after ${name}`, this.advice());
    const value = this.value();
    if (!this.take(',')) this.take(';');
    return { name, start, hasColon, value, end: this.at };
  }

  protected value(): Node {
    const first = this.peek();
    const start = this.at;
    if (first === '[') return this.list();
    if (first === '{' || first === '<') {
      const entries = this.bracketed(first === '{' ? '}' : '>', false, () => this.entry());
      return { start, entries, end: this.at };
    }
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

  whole(): Node {
    const value = this.value();
    if (this.peek() !== '') throw this.expected('the end of the message');
    return value;
  }

  private entry(): Entry {
    if (this.peek() !== '"') {
      const hint = /\w/.test(this.peek()) ? 'this is read as JSON; text format has no outer braces' : undefined;
      throw this.expected('a name in double quotes', hint);
    }
    const start = this.at;
    const name = this.jsonString();
    if (!this.take(':')) throw this.expected('`:`');
    return { name, start, hasColon: true, value: this.value(), end: this.at };
  }

  protected value(): Node {
    const first = this.peek();
    const start = this.at;
    if (first === '[') return this.list();
    if (first === '{') {
      const entries = this.bracketed('}', true, () => this.entry());
      return { start, entries, end: this.at };
    }
    if (first === '"') this.jsonString();
    else if (!this.match(JSON_WORD)) {
      throw this.expected('a JSON value', /[A-Za-z']/.test(first) ? 'put it in double quotes' : undefined);
    }
    return { start, end: this.at };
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
