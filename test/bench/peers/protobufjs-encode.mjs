// protobufjs's own parser and encoder, with nothing of ours around them.
// protobufjs-encode.mjs DESCRIPTOR_SET TYPE text|json FILE
import { readFileSync, writeFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import 'protobufjs/ext/descriptor.js';
import protojson from 'protobufjs/ext/protojson.js';
import textformat from 'protobufjs/ext/textformat.js';

const [schema, name, format, file] = process.argv.slice(2);
const type = protobuf.Root.fromDescriptor(readFileSync(schema)).resolveAll().lookupType(name);
const parse = format === 'json' ? protojson.fromJsonString : textformat.fromText;
writeFileSync(1, type.encode(parse(type, readFileSync(file, 'utf8'))).finish());
