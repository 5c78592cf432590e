export type Paint = (text: string) => string;

/** Colours by meaning. Printers are handed one, so they need no terminal and know nothing of chalk. */
export type Palette = Readonly<
  Record<'name' | 'number' | 'string' | 'constant' | 'faint' | 'strong' | 'good' | 'warning' | 'bad', Paint>
> & { readonly enabled: boolean };

const unchanged: Paint = (text) => text;

export const NO_COLOR: Palette = {
  enabled: false,
  name: unchanged,
  number: unchanged,
  string: unchanged,
  constant: unchanged,
  faint: unchanged,
  strong: unchanged,
  good: unchanged,
  warning: unchanged,
  bad: unchanged,
};
