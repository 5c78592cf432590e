// A tensor's values in the layout of numpy's array2string.
import { TfwireError } from '../common/error.ts';
import { NO_COLOR } from '../common/palette.ts';
import type { Sink } from '../common/sink.ts';
import { type ElementText, elementText } from './element-text.ts';
import type { FormatOptions } from './format-options.ts';
import { formatSpec } from './spec.ts';
import { byteLengthOf, bytesAt, checkExpandable, elementCount, storedCount, stridesOf, type Tensor } from './tensor.ts';

/** numpy's defaults: past THRESHOLD elements, a long axis shows EDGE_ITEMS from each end. */
const THRESHOLD = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 75;

/**
 * Cutting long axes does not shorten a shape of many short ones, so a few bytes could print without end.
 * Past either of these, a tensor that repeats its last element is shown as one cut row.
 */
const MAX_SHOWN_REPEATS = 2 ** 16;
const MAX_SHOWN_REPEAT_BYTES = 2 ** 24;

const FLUSH_CHARACTERS = 64 * 1024;
const MAX_HELD_CHARACTERS = 2 ** 28;

/** The values as numpy prints them, with no final newline. `writeValues` suits a large tensor shown in full. */
export function formatValues(tensor: Tensor, options: FormatOptions = {}): string {
  let text = '';
  const write = (part: Uint8Array | string) => {
    if (text.length + part.length > MAX_HELD_CHARACTERS) {
      throw new TfwireError('input', `the values of ${formatSpec(tensor)} make more than 256 MiB of text`, {
        hint: '`tfwire tensor show` prints any amount',
      });
    }
    text += part;
  };
  writeValues(tensor, { write }, options);
  return text;
}

/** Writes what `formatValues` returns, a piece at a time. */
export function writeValues(tensor: Tensor, sink: Sink, options: FormatOptions = {}): void {
  const count = elementCount(tensor.shape);
  if (count === 0) {
    sink.write('[]');
    return;
  }
  if (options.full) checkExpandable(tensor, byteLengthOf(tensor));
  const view = options.full ? viewOf(tensor.shape, false) : shortView(tensor, count);
  const elements = elementText(tensor, (visit) => forEachShown(view, 0, 0, visit), options);
  layOut(view, elements, sink, options);
}

/** The shape that is shown, and which of its axes have their middle left out. */
interface View {
  readonly shape: readonly number[];
  readonly strides: readonly number[];
  readonly isCut: readonly boolean[];
}

function viewOf(shape: readonly number[], cutLongAxes: boolean): View {
  return { shape, strides: stridesOf(shape), isCut: shape.map((size) => cutLongAxes && size > 2 * EDGE_ITEMS) };
}

function shortView(tensor: Tensor, count: number): View {
  const view = viewOf(tensor.shape, count > THRESHOLD);
  const shown = elementCount(view.shape.map((size, axis) => (view.isCut[axis] ? 2 * EDGE_ITEMS : size)));
  const repeats = shown - storedCount(tensor);
  const isEndless = repeats > MAX_SHOWN_REPEATS || repeats * bytesAt(tensor, count).length > MAX_SHOWN_REPEAT_BYTES;
  // Every index past the stored elements reads the same, so the row need be no longer than a number can count.
  return isEndless ? viewOf([Math.min(count, Number.MAX_SAFE_INTEGER)], true) : view;
}

function forEachShown(view: View, axis: number, offset: number, visit: (index: number) => void): void {
  const size = view.shape[axis];
  if (size === undefined) {
    visit(offset);
    return;
  }
  for (let at = 0; at < size; at++) {
    if (at === EDGE_ITEMS && view.isCut[axis]) at = size - EDGE_ITEMS;
    forEachShown(view, axis + 1, offset + at * view.strides[axis]!, visit);
  }
}

function layOut({ shape, strides, isCut }: View, elements: ElementText, sink: Sink, options: FormatOptions): void {
  const { palette = NO_COLOR, lineWidth = LINE_WIDTH } = options;
  const rank = shape.length;
  const [open, close, ellipsis] = ['[', ']', '...'].map((mark) => palette.faint(mark)) as [string, string, string];
  const paint = palette.enabled ? elements.paint : NO_COLOR.number;
  const newRowLine = `\n${' '.repeat(rank)}`;
  let pending = '';

  function emit(text: string): void {
    pending += text;
    if (pending.length < FLUSH_CHARACTERS) return;
    sink.write(pending);
    pending = '';
  }

  function row(size: number, offset: number): void {
    let column = rank;
    // A word's padding is held back, because it is dropped where a line wraps.
    let padding = 0;
    const place = (word: string, painted: string) => {
      const isBlock = word.includes('\n');
      if (column > rank) {
        const wraps = isBlock || column + 1 + word.length > lineWidth - rank;
        emit(wraps ? newRowLine : ' '.repeat(padding + 1));
        column = wraps ? rank : column + 1;
      }
      emit(isBlock ? painted.replaceAll('\n', newRowLine) : painted);
      column = isBlock ? lineWidth + rank : column + word.length;
    };
    for (let at = 0; at < size; at++) {
      if (at === EDGE_ITEMS && isCut[rank - 1]) {
        place('...', ellipsis);
        padding = 0;
        at = size - EDGE_ITEMS;
      }
      const word = elements.text(offset + at);
      const trimmed = word.trimEnd();
      place(word, paint(trimmed));
      padding = word.length - trimmed.length;
    }
    emit(' '.repeat(padding));
  }

  function block(axis: number, offset: number): void {
    const size = shape[axis]!;
    emit(open);
    if (axis === rank - 1) row(size, offset);
    else {
      const separator = '\n'.repeat(rank - axis - 1) + ' '.repeat(axis + 1);
      for (let at = 0; at < size; at++) {
        if (at > 0) emit(separator);
        if (at === EDGE_ITEMS && isCut[axis]) {
          emit(ellipsis + separator);
          at = size - EDGE_ITEMS;
        }
        block(axis + 1, offset + at * strides[axis]!);
      }
    }
    emit(close);
  }

  if (rank === 0) emit(paint(elements.text(0)));
  else block(0, 0);
  sink.write(pending);
}
