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

/** Which iteration of which run of a v1 loop a node is in. Outside any loop, both are 0. */
export interface LoopPosition {
  readonly frameId: bigint;
  readonly iteration: number;
}

export function makeKey(
  source: string,
  incarnation: Long,
  destination: string,
  tensorName: string,
  loop?: LoopPosition,
): RendezvousKey {
  const position = `${loop?.frameId ?? 0}:${loop?.iteration ?? 0}`;
  return parseKey(
    `${source};${incarnation.toUnsigned().toBigInt().toString(16)};${destination};${tensorName};${position}`,
  );
}

/** The id of a loop that starts at `parent`. It is part of keys, so it must be the number that TensorFlow computes. */
export function childFrameId(parent: LoopPosition, frameName: string): bigint {
  return combineHashes(parent.frameId, combineHashes(BigInt(parent.iteration), hash64(frameName)));
}

function combineHashes(first: bigint, second: bigint): bigint {
  return BigInt.asUintN(64, first ^ (second + 0x9e3779b97f4a7800n + (first << 10n) + (first >> 4n)));
}

/** MurmurHash64A, with TensorFlow's seed. */
function hash64(text: string): bigint {
  const scale = (value: bigint) => BigInt.asUintN(64, value * 0xc6a4a7935bd1e995n);
  const fold = (value: bigint) => value ^ (value >> 47n);
  const bytes = Buffer.from(text);
  const padded = Buffer.concat([bytes, Buffer.alloc(8)]);
  let hash = 0xdecafcaffen ^ scale(BigInt(bytes.length));
  for (let at = 0; at < bytes.length; at += 8) {
    const word = padded.readBigUInt64LE(at);
    hash = scale(hash ^ (at + 8 <= bytes.length ? scale(fold(scale(word))) : word));
  }
  return fold(scale(fold(hash)));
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
