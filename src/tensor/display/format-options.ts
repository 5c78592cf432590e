export type { FormatOptions } from './values.ts';
