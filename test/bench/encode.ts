// Encoding contents that are mostly numbers or bytes, where a peer has little to do for each field.
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { codec } from '../../src/schema/codec.ts';
import { BUF, PROTOC, protocSchemaArgs } from '../interop/support/peers.ts';
import { denseTensor, doubleList, floatList, int64List, outputOf } from './inputs.ts';
import { scratchFile, tfwire } from './run.ts';

function graph(name, length, node) {
  const [type, path] = ['tensorflow.GraphDef', scratchFile(name)];
  writeFileSync(path, codec(type).encode({ node: Array.from({ length }, (_, index) => node(index)) }));
  return { type, path };
}

/** Every third node holds 400 weights. */
function layerNode(index) {
  const name = `layer${index}`;
  if (index % 3 > 0) return { name, op: 'MatMul', input: [`layer${index - 1}`], attr: { T: { type: 1 } } };
  const tensor = { dtype: 1, tensorShape: { dim: [{ size: 400 }] }, tensorContent: randomBytes(1600) };
  return { name, op: 'Const', attr: { dtype: { type: 1 }, value: { tensor } } };
}

const CONTENTS = {
  '2 million float_val': () => floatList(2_000_000),
  '2 million double_val': () => doubleList(2_000_000),
  '2 million int64_val': () => int64List(2_000_000),
  '24 MB of tensor_content': () => denseTensor(6_000_000),
  '50 MB of long strings': () => graph('strings', 10_000, () => ({ name: randomBytes(2500).toString('hex') })),
  'a graph with 16 MB of constants': () => graph('constants', 30_000, layerNode),
};

export const encodeComparisons = Object.entries(CONTENTS).flatMap(([name, make]) =>
  ['text', 'json'].map((format) => ({
    title: `Encode ${name} from ${format}`,
    prepare() {
      const { type, path: binary } = make();
      const set = outputOf('schema.binpb', {
        argv: [PROTOC, '--include_imports', '-o/dev/stdout', ...protocSchemaArgs()],
      });
      const path = outputOf(`${binary}.${format}`, { argv: tfwire('decode', type, binary, '--format', format) });
      const protoc = { argv: [PROTOC, `--descriptor_set_in=${set}`, `--encode=${type}`], stdin: path };
      const buf = {
        argv: [BUF, 'convert', set, '--type', type, '--from', `${path}#format=json`, '--to', '-#format=binpb'],
      };
      return { ours: { argv: tfwire('encode', type, path) }, peers: format === 'text' ? { protoc } : { buf } };
    },
  })),
);
