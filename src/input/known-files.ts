// Files that people take for messages, told by their opening bytes.
import type { ByteSource } from '../base/bytes.ts';
import { TfwireError } from '../base/error.ts';
import { isZeroFilled } from './frames/grpc.ts';
import type { Expectation } from './pasted/expectation.ts';
import { isCheckpointIndex } from './paths.ts';
import type { Input } from './source.ts';

const OPENING_BYTES = 512;
/** Up to this size, bytes that only happen to open like one of these files are told from it by being a message. */
const MAX_CHECKED_BYTES = 2 ** 20;

const DRAIN_JSON = /^\{"worker":\d+,"device":\d+,"seq":\d+,/;

const UNPACK = 'unpack it first';
const NO_MESSAGE = 'it holds no protobuf message';
const SHOW = '`tfwire tensor show` reads it';

/** The opening bytes in hex, where a dot is any digit, or as a pattern of Latin-1 text; what it is; and what to do. */
const KNOWN_FILES: readonly (readonly [opening: string | RegExp, what: string, hint: string])[] = [
  [/^version https:\/\/(?:git-lfs|hawser)\./, 'a Git LFS pointer, not the file itself', 'fetch it with `git lfs pull`'],
  [/^(?:\.\.\/)*\.git\/annex\/|^\/annex\/objects\//, 'a git-annex pointer', 'fetch the file with `git annex get`'],
  [/^\s*<(?:!doctype html|html)/i, 'an HTML page', 'a download probably saved a web page in place of the file'],
  [/^<\?xml /, 'an XML document', 'a download may have saved an error in place of the file'],
  ['d4c3b2a1|a1b2c3d4|4d3cb2a1|a1b23c4d', 'a pcap capture', '`tfwire calls` reads it'],
  ['0a0d0d0a.{8}(?:4d3c2b1a|1a2b3c4d)', 'a pcapng capture', '`tfwire calls` reads it'],
  ['934e554d5059', 'a .npy file', SHOW],
  [DRAIN_JSON, "a drain's JSON, which holds tensors", SHOW],
  ['0000..08..1a0208', "a checkpoint's index", '`tfwire tensor list` reads it, given its path without .index'],
  ['504b0304', 'a zip archive, as .npz, .keras and PyTorch files are', `${UNPACK}; \`tfwire tensor list\` reads .npz`],
  [/^.{257}ustar/s, 'a tar archive', UNPACK],
  ['1f8b08', 'gzip data', `${UNPACK}, or leave --framing out`],
  [/^BZh\d1AY&SY/, 'bzip2 data', UNPACK],
  ['fd377a585a00', 'xz data', UNPACK],
  ['28b52ffd', 'zstd data', UNPACK],
  ['04224d18', 'LZ4 data', UNPACK],
  ['377abcaf271c', 'a 7-Zip archive', UNPACK],
  ['ff060000734e61507059', "snappy data in the framing format, which is not TensorFlow's", UNPACK],
  ['894844460d0a', 'an HDF5 file, such as a Keras .h5 model', NO_MESSAGE],
  [/^.{4}TFL3/s, 'a TensorFlow Lite model', 'it is a FlatBuffer, not a protobuf message'],
  ['.{8}000000007b22', 'a safetensors file', NO_MESSAGE],
  [/^GGUF/, 'a GGUF model', NO_MESSAGE],
  ['800[23](?:63|7d|5d|28|8a)|800[45]95', 'a Python pickle', NO_MESSAGE],
  [/^PAR1/, 'a Parquet file', NO_MESSAGE],
  [/^ARROW1/, 'an Arrow file', NO_MESSAGE],
  ['4f626a01', 'an Avro file', NO_MESSAGE],
  ['83af70d10d884a3f', 'a Riegeli or ArrayRecord file', 'write its records as TFRecord first'],
  [/^SQLite format 3/, 'an SQLite database', 'select the value with hex() or quote(), and paste that'],
  ['aced0005', 'a serialized Java object', 'write the message with toByteArray() instead'],
  ['89504e47', 'a PNG image', NO_MESSAGE],
  ['ffd8ff', 'a JPEG image', NO_MESSAGE],
  [/^%PDF-/, 'a PDF document', NO_MESSAGE],
  ['7f454c46', 'an ELF program or library', NO_MESSAGE],
  [
    '(?:[0-7][^0]00|[2-7]000){6}|(?:00[0-7][^0]|00[2-7]0){6}',
    'UTF-16 text with no byte-order mark',
    'save it as UTF-8',
  ],
  ['fffe0000|0000feff', 'UTF-32 text', 'save it as UTF-8'],
  [
    'fffe|feff',
    'binary data saved as UTF-16 text',
    "PowerShell's > does that, and loses bytes; write the file with -o",
  ],
  ['efbbbf', 'binary data saved as text, with a byte-order mark', 'that loses bytes; copy it again in binary mode'],
  [
    '0000(?!0{6}).{6}(?:00|02..)(?!0[0-7])..',
    'a message behind a Confluent schema-registry header',
    'drop the zero byte, the 4-byte schema id and the message indexes: for the first type in a schema, `tail -c +7`',
  ],
];

export type TensorFileKind = 'npy' | 'drain' | 'checkpoint';

/** Which of the files that hold only tensors `input` is, if any. */
export function tensorFileKind(input: Input): TensorFileKind | undefined {
  if (isCheckpointIndex(input.name)) return 'checkpoint';
  const head = input.peek(1).toString('latin1', 0, OPENING_BYTES);
  return head.startsWith('\x93NUMPY') ? 'npy' : DRAIN_JSON.test(head) ? 'drain' : undefined;
}

/** Throws if `source` is a file of a known other kind, unless it is a wanted message too. */
export function refuseKnownFile(source: ByteSource, { isWellFormed, fits = isWellFormed }: Expectation): void {
  if (isZeroFilled(source)) {
    throw new TfwireError('input', 'it opens with nothing but zero bytes, as a file does that was never written', {
      hint: 'if these are empty gRPC frames, give --framing grpc',
    });
  }
  // For a small message, this is quicker than compiling the patterns.
  if ((source.size ?? Number.POSITIVE_INFINITY) <= OPENING_BYTES && fits(source.peek(OPENING_BYTES))) return;
  const head = source.peek(1).subarray(0, OPENING_BYTES);
  const [text, hex] = [head.toString('latin1'), head.toString('hex')];
  const known = KNOWN_FILES.find(([opening]) =>
    typeof opening === 'string' ? new RegExp(`^(?:${opening})`).test(hex) : opening.test(text),
  );
  if (!known) return;
  const bytes = source.peek(MAX_CHECKED_BYTES);
  if (bytes.length >= MAX_CHECKED_BYTES || !fits(bytes)) {
    throw new TfwireError('input', `this is ${known[1]}`, { hint: known[2] });
  }
}
