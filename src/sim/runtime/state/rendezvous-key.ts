import Long from 'long';
import { invalid } from '../errors.ts';
import { type Device, deviceNamed } from './devices.ts';

/** Names one tensor's passage from a send op to a receive op. */
export interface RendezvousKey {
  readonly source: Device;
  /** Of the source device, unsigned. */
  readonly incarnation: Long;
  /** In one spelling, so that equal keys have equal text. */
  readonly text: string;
}

export function makeKey(source: string, incarnation: Long, destination: string, tensorName: string): RendezvousKey {
  return parseKey(`${source};${incarnation.toUnsigned().toString(16)};${destination};${tensorName};0:0`);
}

/** Reads `SOURCE;INCARNATION;DESTINATION;NAME;FRAME:ITERATION`, where the incarnation is in hex. */
export function parseKey(text: string): RendezvousKey {
  const [from = '', hex = '', to = '', name, frame, surplus] = text.split(';', 6);
  const source = deviceNamed(from);
  const destination = deviceNamed(to);
  if (!source || !destination || !/^[\da-f]{1,16}$/i.test(hex) || !name || !frame || surplus !== undefined) {
    // The two spaces are TensorFlow's.
    throw invalid(`Invalid  rendezvous key: ${text}`);
  }
  return {
    source,
    incarnation: Long.fromString(hex, true, 16),
    text: [source.name, hex.toLowerCase().padStart(16, '0'), destination.name, name, frame].join(';'),
  };
}
