import { isUtf8 } from 'node:buffer';
import { Cursor, Wire } from '../../base/cursor.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Field, Kind, type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { looksLikeText } from '../binary/utf8.ts';
import { Validation } from '../binary/validation.ts';

/** The bytes of one field. Offsets count from the start of the outermost message. */
export interface FieldBytes {
  readonly offset: number;
  readonly tagEnd: number;
  /** Where the value starts, after any length, and where the field ends. */
  readonly valueStart: number;
  readonly end: number;
  readonly depth: number;
  readonly number: number;
  readonly wire: Wire;
  /** Undefined for a field that the type lacks, or when there is no type. */
  readonly field: Field | undefined;
  /** Which of a repeated field's messages or strings this is. */
  readonly index: number | undefined;
  /** What the value is, by the type or else by its looks. */
  readonly shape: 'number' | 'packed' | 'text' | 'bytes' | 'message';
  /** Has just read the value. It is good only during the call that hands the run over. */
  readonly value: Cursor;
}

export interface RunListener {
  /** A run of shape `message` is followed by the runs inside it, and then by `close`. */
  run(run: FieldBytes): void;
  /** `endTag` is where the closing tag of a group starts. */
  close(run: FieldBytes, endTag: number | undefined): void;
}

/** Goes through the fields in the order of the bytes, up to any damage. Unlike the walker, it hides nothing. */
export function listRuns(validation: Validation, listener: RunListener): void {
  const bytes = validation.bytes.subarray(0, validation.damage?.intact);

  function list(cursor: Cursor, type: MessageType, start: number, end: number, depth: number): void {
    const base = cursor.bytes.byteOffset - bytes.byteOffset;
    const counts: number[] = [];
    for (let pos = start; pos < end; ) {
      const at = pos;
      cursor.pos = at;
      const tag = cursor.varint();
      const tagEnd = cursor.pos;
      const wire = tag & 7;
      cursor.read(wire);
      pos = cursor.pos;
      const field = type.find(tag);
      const guessed = !field && wire === Wire.Length ? guessMessage(cursor, depth) : undefined;
      const isCounted = field?.repeated && field.kind >= Kind.String;
      if (isCounted) counts[field.index] = (counts[field.index] ?? -1) + 1;
      const run: FieldBytes = {
        offset: base + at,
        tagEnd: base + tagEnd,
        valueStart: base + (wire === Wire.Length ? cursor.start : tagEnd),
        end: base + pos,
        depth,
        number: tag >>> 3,
        wire,
        field,
        index: isCounted ? counts[field.index] : undefined,
        shape: guessed ? 'message' : shapeOf(field, wire, cursor),
        value: cursor,
      };
      listener.run(run);
      if (run.shape !== 'message') continue;
      const contentsEnd = cursor.end;
      if (guessed) list(guessed, UNTYPED, 0, guessed.bytes.length, depth + 1);
      else list(cursor, field?.child ?? UNTYPED, cursor.start, contentsEnd, depth + 1);
      listener.close(run, contentsEnd < pos ? base + contentsEnd : undefined);
    }
  }

  list(new Cursor(bytes, validation.cursor.groups), validation.type, 0, bytes.length, 0);
}

function shapeOf(field: Field | undefined, wire: Wire, value: Cursor): FieldBytes['shape'] {
  if (wire === Wire.StartGroup || field?.child) return 'message';
  if (wire !== Wire.Length) return 'number';
  if (field && field.kind < Kind.String) return 'packed';
  return (field?.kind === Kind.String ? isUtf8(value.payload()) : looksLikeText(value)) ? 'text' : 'bytes';
}

/** Many words are also well-formed messages, so bytes that read as a line of text are taken for one. */
function guessMessage(value: Cursor, depth: number): Cursor | undefined {
  const levels = MAX_NESTING - depth - 1;
  if (levels < 0 || value.start === value.end || (value.bytes[value.start]! >= 0x20 && looksLikeText(value))) {
    return undefined;
  }
  const { damage, cursor } = new Validation(UNTYPED, value.payload(), { levels });
  return damage ? undefined : cursor;
}
