export type { Descriptor as Facts } from './descriptor.ts';
