import type { Piece } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';

/** How tensors are shown. With none of these set, values look exactly as numpy prints them. */
export interface FormatOptions {
  readonly palette?: Palette | undefined;
  /** Show every element, however many there are. */
  readonly full?: boolean | undefined;
  /** The most digits after the point in values (default 8), and the significant digits in a summary (default 3). */
  readonly precision?: number | undefined;
  /** Where rows of values wrap (default 75). */
  readonly lineWidth?: number | undefined;
  /** What starts each line of values after the first. A space follows it unless the line is blank. */
  readonly margin?: Piece | undefined;
  /** The text of a resource or variant element, a field a line. Without this they are shown as bytes. */
  readonly formatMessage?: ((typeName: string, bytes: Uint8Array) => string) | undefined;
}
