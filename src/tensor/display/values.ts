// A tensor's values in the layout of numpy's array2string.
import { TfwireError } from '../../base/error.ts';
import { buffered, type Out, type PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { formatSpec } from '../core/spec.ts';
import {
  byteLengthOf,
  bytesAt,
  checkExpandable,
  elementCount,
  storedCount,
  stridesOf,
  type Tensor,
} from '../core/tensor.ts';
import { type ElementText, elementText, type Shown } from './element-text.ts';

/** How tensors are shown. With none of these set, values look exactly as numpy prints them. */
export interface FormatOptions {
  readonly palette?: Palette | undefined;
  /** Show every element, however many there are. */
  readonly full?: boolean | undefined;
  /** Past this many elements, long axes have their middle left out (default 1,000). */
  readonly threshold?: number | undefined;
  /** The most digits after the point in values (default 8), and the significant digits in a summary (default 3). */
  readonly precision?: number | undefined;
  /** Where rows of values wrap (default 75). */
  readonly lineWidth?: number | undefined;
  /** What starts each line of values after the first. A space follows it unless the line is blank. */
  readonly margin?: PackedText | undefined;
  /** The text of a resource or variant element, a field a line. Without this they are shown as bytes. */
  readonly formatMessage?: ((typeName: string, bytes: Uint8Array) => string) | undefined;
}

/** numpy's defaults: past THRESHOLD elements, a long axis shows EDGE_ITEMS from each end. */
const THRESHOLD = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 75;

/**
 * numpy shortens only long axes, so a constant with many short ones would print almost without end.
 * Past either of these, a tensor that repeats its last element is shown as one cut row.
 */
const MAX_SHOWN_REPEATS = 2 ** 16;
const MAX_SHOWN_REPEAT_BYTES = 2 ** 24;

const NEWLINE = 0x0a;
const SPACE = 0x20;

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
    text += part.toString();
  };
  buffered({ write }, (out) => writeValues(tensor, out, options));
  return text;
}

/** Writes what `formatValues` returns, a piece at a time. */
export function writeValues(tensor: Tensor, out: Out, options: FormatOptions = {}): void {
  const count = elementCount(tensor.shape);
  if (count === 0) {
    out.text('[]');
    return;
  }
  if (options.full) checkExpandable(tensor, byteLengthOf(tensor));
  const view = options.full ? new View(tensor.shape, false) : shortView(tensor, count, options.threshold ?? THRESHOLD);
  const elements = elementText(tensor, view, options);
  if (view.shape.length > 0) new Grid(view, elements, out, options).block(0, 0);
  else {
    elements.widthOf(0);
    elements.write(out, 0);
  }
}

/** The shape that is shown, and whether its long axes have their middle left out. */
class View implements Shown {
  readonly strides: readonly number[];
  readonly count: number;

  constructor(
    readonly shape: readonly number[],
    private readonly cutsLongAxes: boolean,
  ) {
    this.strides = stridesOf(shape);
    let count = 1;
    for (let axis = 0; axis < shape.length; axis++) count *= this.shownOf(axis);
    this.count = count;
  }

  isCut(axis: number): boolean {
    return this.cutsLongAxes && this.shape[axis]! > 2 * EDGE_ITEMS;
  }

  indexOf(nth: number): number {
    if (!this.cutsLongAxes) return nth;
    let index = 0;
    for (let axis = this.shape.length - 1, rest = nth; axis >= 0; axis--) {
      const shown = this.shownOf(axis);
      const at = rest % shown;
      index += (at < EDGE_ITEMS ? at : this.shape[axis]! - shown + at) * this.strides[axis]!;
      rest = (rest - at) / shown;
    }
    return index;
  }

  private shownOf(axis: number): number {
    return this.isCut(axis) ? 2 * EDGE_ITEMS : this.shape[axis]!;
  }
}

function shortView(tensor: Tensor, count: number, threshold: number): View {
  const view = new View(tensor.shape, count > threshold);
  if (storedCount(tensor) === count) return view;
  const repeats = view.count - storedCount(tensor);
  const isEndless = repeats > MAX_SHOWN_REPEATS || repeats * bytesAt(tensor, count).length > MAX_SHOWN_REPEAT_BYTES;
  // Every index past the stored elements reads the same, so the row need be no longer than a number can count.
  return isEndless ? new View([Math.min(count, Number.MAX_SAFE_INTEGER)], true) : view;
}

/** Puts brackets round the elements, and wraps their rows. */
class Grid {
  private column = 0;
  /** A word's padding is held back, because it is dropped where a line wraps. */
  private padding = 0;

  constructor(
    private readonly view: View,
    private readonly elements: ElementText,
    private readonly out: Out,
    private readonly options: FormatOptions,
  ) {}

  block(axis: number, offset: number): void {
    const { view } = this;
    const size = view.shape[axis]!;
    const linesBetween = view.shape.length - axis - 1;
    this.mark('[');
    if (linesBetween === 0) this.row(axis, offset);
    else {
      for (let at = 0; at < size; at++) {
        if (at > 0) this.newLines(linesBetween, axis + 1);
        if (at === EDGE_ITEMS && view.isCut(axis)) {
          this.mark('...');
          this.newLines(linesBetween, axis + 1);
          at = size - EDGE_ITEMS;
        }
        this.block(axis + 1, offset + at * view.strides[axis]!);
      }
    }
    this.mark(']');
  }

  private row(axis: number, offset: number): void {
    const { view, elements, out } = this;
    const size = view.shape[axis]!;
    this.column = axis + 1 + elements.widthOf(offset);
    this.padding = elements.write(out, offset);
    for (let at = 1; at < size; at++) {
      if (at === EDGE_ITEMS && view.isCut(axis)) {
        this.makeWay('...'.length);
        this.mark('...');
        this.padding = 0;
        at = size - EDGE_ITEMS;
      }
      this.makeWay(elements.widthOf(offset + at));
      this.padding = elements.write(out, offset + at);
    }
    out.repeat(SPACE, this.padding);
  }

  /** Writes what goes between two words of a row. */
  private makeWay(width: number): void {
    const rank = this.view.shape.length;
    this.column += 1 + width;
    if (this.column <= (this.options.lineWidth ?? LINE_WIDTH) - rank) this.out.repeat(SPACE, this.padding + 1);
    else {
      this.newLines(1, rank);
      this.column = rank + width;
    }
  }

  private newLines(count: number, indent: number): void {
    const { out } = this;
    const { margin } = this.options;
    for (let line = 0; line < count; line++) {
      out.repeat(NEWLINE, 1);
      if (margin) out.put(margin);
    }
    out.repeat(SPACE, margin ? indent + 1 : indent);
  }

  private mark(text: string): void {
    const { palette } = this.options;
    this.out.text(palette?.enabled ? palette.faint(text) : text);
  }
}
