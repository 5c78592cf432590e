import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import descriptor from 'protobufjs/ext/descriptor.js';
import protobuf from 'protobufjs/light.js';
import { beforeAll, describe, expect, it } from 'vitest';
import { checkMessage } from '../../src/proto/binary/check.ts';
import { BUILT_IN_NAMES, modulesOf } from '../../src/schema/built-in.ts';
import { nameOf } from '../../src/schema/declaration.ts';
import { builtIn } from '../../src/schema/registry.ts';
import { builtInType } from '../../src/schema/type-source.ts';
import { ROOT, tempDir } from '../support/cli.ts';
import { PROTOC, PYTHON, protocSchemaArgs } from './support/peers.ts';

const { Type: TYPES, Label: LABELS } = descriptor.FieldDescriptorProto;
const scalarName = (number) =>
  Object.keys(TYPES)
    .find((name) => TYPES[name] === number)
    .slice('TYPE_'.length)
    .toLowerCase();

/** Everything about a descriptor set that shows on the wire, in text or in JSON, by full name. */
function factsOfDescriptorSet(bytes) {
  const facts = {};
  const addEnum = (scope, { name, value }) => {
    facts[`${scope}.${name}`] = Object.fromEntries(value.map((each) => [each.name, each.number]));
  };
  const addMessage = (scope, message, isProto3) => {
    const fullName = `${scope}.${message.name}`;
    const entries = message.nestedType.filter((nested) => nested.options?.mapEntry);
    const typeOf = (field) => field.typeName.slice(1) || scalarName(field.type);
    const fields = message.field.map((field) => {
      const entry = entries.find(({ name }) => field.typeName === `.${fullName}.${name}`);
      const repeated = !entry && field.label === LABELS.LABEL_REPEATED;
      const isPackable = repeated && ![TYPES.TYPE_STRING, TYPES.TYPE_BYTES, TYPES.TYPE_MESSAGE].includes(field.type);
      const isInOneof = Object.hasOwn(field, 'oneofIndex');
      const siblings = message.field.filter((f) => Object.hasOwn(f, 'oneofIndex') && f.oneofIndex === field.oneofIndex);
      const fact = {
        name: field.name,
        jsonName: field.jsonName || protobuf.util.jsonName(field.name),
        type: entry ? `map<${entry.field.map(typeOf)}>` : typeOf(field),
        repeated,
        required: field.label === LABELS.LABEL_REQUIRED,
        packed: isPackable && (Object.hasOwn(field.options ?? {}, 'packed') ? field.options.packed : isProto3),
        presence: !repeated && !entry && (isInOneof || !isProto3 || field.type === TYPES.TYPE_MESSAGE),
        oneof: isInOneof ? siblings.map(({ number }) => number).sort() : [],
      };
      return [field.number, fact];
    });
    facts[fullName] = Object.fromEntries(fields);
    for (const nested of message.nestedType) if (!entries.includes(nested)) addMessage(fullName, nested, isProto3);
    for (const nested of message.enumType) addEnum(fullName, nested);
  };
  for (const file of descriptor.FileDescriptorSet.decode(bytes).file) {
    for (const message of file.messageType) addMessage(file.package, message, file.syntax === 'proto3');
    for (const each of file.enumType) addEnum(file.package, each);
    for (const { name, method } of file.service) {
      facts[`${file.package}.${name}`] = Object.fromEntries(
        method.map((m) => [m.name, [m.inputType, m.outputType, m.clientStreaming, m.serverStreaming]]),
      );
    }
  }
  return facts;
}

function factsOfDeclaration(declaration) {
  if (declaration instanceof protobuf.Enum) return { ...declaration.values };
  if (declaration instanceof protobuf.Service) {
    return Object.fromEntries(
      declaration.methodsArray.map((m) => [
        m.name,
        [m.resolvedRequestType.fullName, m.resolvedResponseType.fullName, !!m.requestStream, !!m.responseStream],
      ]),
    );
  }
  const fields = declaration.fieldsArray.map((field) => {
    const type = field.resolvedType ? nameOf(field.resolvedType) : field.type;
    const isMessage = field.resolvedType instanceof protobuf.Type;
    const fact = {
      name: field.protoName,
      jsonName: field.jsonName,
      type: field.map ? `map<${field.keyType},${type}>` : type,
      repeated: field.repeated,
      required: field.required,
      packed: field.repeated && field.packed && !isMessage && type !== 'string' && type !== 'bytes',
      presence: !field.repeated && !field.map && (isMessage || Boolean(field.hasPresence)),
      oneof: field.partOf?.fieldsArray.map(({ id }) => id).sort() ?? [],
    };
    return [field.id, fact];
  });
  return Object.fromEntries(fields);
}

const run = (program, args) => execFileSync(program, args, { maxBuffer: 2 ** 26 });

const compiledTable = () => Object.fromEntries(BUILT_IN_NAMES.map((name) => [name, factsOfDeclaration(builtIn(name))]));

const without = (pattern, facts) => Object.fromEntries(Object.entries(facts).filter(([name]) => !pattern.test(name)));

it('the compiled table says what protoc reads in protos/', () => {
  const files = readdirSync(join(ROOT, 'protos'), { recursive: true }).filter((name) => name.endsWith('.proto'));
  const path = join(tempDir(), 'protos.binpb');
  run(PROTOC, [...protocSchemaArgs().filter((arg) => arg.startsWith('-I')), ...files, `-o${path}`]);
  expect(without(/^google\.protobuf\./, compiledTable())).toEqual(factsOfDescriptorSet(readFileSync(path)));
});

it('reads every field of a descriptor set that protoc writes', () => {
  const path = join(tempDir(), 'set.binpb');
  run(PROTOC, [...protocSchemaArgs(), '--include_imports', '--include_source_info', `-o${path}`]);
  const { fields, unknownFields } = checkMessage(builtInType('google.protobuf.FileDescriptorSet'), readFileSync(path));
  expect([fields > 10_000, unknownFields]).toEqual([true, 0]);
});

describe('the installed TensorFlow', () => {
  let set;
  beforeAll(() => {
    set = run(PYTHON, [join(ROOT, 'test/interop/tensorflow_descriptors.py')]);
  });

  /** What later releases added, by enum value or field number. */
  const NEWER = {
    'tensorflow.DataType': ['INT2', 'UINT2', 'FLOAT4_E2M1FN'].flatMap((name) => [`DT_${name}`, `DT_${name}_REF`]),
    'tensorflow.ConfigProto.Experimental': [33, 34, 35, 36],
  };
  // Its library holds no descriptor of these two services. The tests that call a real server cover them.
  const NOT_IN_TENSORFLOW = /^(?:(?:google|grpc|tfwire|tensorflow\.serving)\.|tensorflow\.(?:Worker|Master)Service$)/;

  it('declares the same types', () => {
    const reference = factsOfDescriptorSet(set);
    const ours = without(NOT_IN_TENSORFLOW, compiledTable());
    for (const [name, keys] of Object.entries(NEWER)) {
      for (const key of keys) if (!(key in reference[name])) delete ours[name][key];
    }
    expect(Object.keys(ours).length).toBeGreaterThan(350);
    expect(ours).toEqual(Object.fromEntries(Object.keys(ours).map((name) => [name, reference[name]])));
  });

  it('has each type in the module that protos/modules.txt gives', () => {
    const expected = [];
    for (const file of descriptor.FileDescriptorSet.decode(set).file) {
      const names = [...file.messageType, ...file.enumType, ...file.service].map(
        ({ name }) => `${file.package}.${name}`,
      );
      for (const name of names) if (BUILT_IN_NAMES.includes(name)) expected.push([name, basename(file.name, '.proto')]);
    }
    expect(expected.length).toBeGreaterThan(300);
    expect(expected.filter(([name, module]) => !modulesOf(name).includes(module))).toEqual([]);
  });
});
