import { TfwireError } from '../../base/error.ts';
import { claimedCompression, inflate, inflatedHead } from '../frames/compression.ts';
import type { Input } from '../source.ts';
import { BinaryLogReader, opensBinaryLog } from './binary-log.ts';
import { opensPacketFile, PacketFileReader } from './capture-files.ts';
import type { CaptureListener, CaptureReader } from './events.ts';
import { Http2Connection } from './http2.ts';

const HEAD_BYTES = 7;
/** A larger chunk is in use for long enough to reach the old heap, where tens of megabytes of them would pile up. */
const CHUNK_BYTES = 32 * 1024;

/** Reads pcap, pcapng, gRPC's binary log or raw HTTP/2, gzipped or not. What precedes any damage is still reported. */
export async function readCapture(input: Input, listener: CaptureListener): Promise<void> {
  const opening = input.peek(HEAD_BYTES);
  const inflated = claimedCompression(opening) === 'gzip' ? inflatedHead(input, HEAD_BYTES) : undefined;
  const head = inflated ?? opening;
  if (head.length === 0) return;
  let reader: CaptureReader;
  if (opensPacketFile(head)) reader = new PacketFileReader(head, input.size === undefined, listener);
  else reader = opensBinaryLog(head) ? new BinaryLogReader(listener) : rawReader(listener);
  try {
    for await (const chunk of inflated ? inflate(input.chunks(), 'gzip') : smallChunks(input)) reader.push(chunk);
    reader.checkWhole();
  } catch (error) {
    if (!(error instanceof TfwireError) || error.kind !== 'input') throw error;
    reader.end();
    throw error.at(input.name);
  }
  reader.end();
}

function* smallChunks(input: Input): Generator<Buffer> {
  if (!input.readInto) return yield* input.chunks();
  for (let free = Buffer.alloc(0); ; ) {
    if (free.length === 0) free = Buffer.allocUnsafe(CHUNK_BYTES);
    const length = input.readInto(free);
    if (length === 0) return;
    yield free.subarray(0, length);
    free = free.subarray(length);
  }
}

/** The bytes that one side of a connection sent. */
function rawReader(listener: CaptureListener): CaptureReader {
  const connection = new Http2Connection([undefined, undefined], listener);
  connection.peers.isOneWay = true;
  return {
    push(chunk) {
      connection.push(0, chunk);
      listener.caughtUp(false);
    },
    checkWhole() {
      if (connection.hasFrames || connection.isIgnored) return;
      throw new TfwireError('input', "it is not a pcap or pcapng file, gRPC's binary log, or HTTP/2 frames", {
        hint: '`tfwire decode` reads messages that stand alone, or in gRPC frames',
      });
    },
    end: () => connection.end(undefined),
  };
}
