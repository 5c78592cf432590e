import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import descriptor from 'protobufjs/ext/descriptor.js';
import protobuf from 'protobufjs/light.js';
import { describe, expect, it } from 'vitest';
import { declarationsIn, nameOf } from '../../src/schema/declaration.ts';
import { builtInRoot } from '../../src/schema/registry.ts';
import { tempDir } from '../support/cli.ts';
import { HAS_REFERENCE, PROTOC, protocSchemaArgs, REFERENCE } from './support/peers.ts';

const { Type: TYPES, Label: LABELS } = descriptor.FieldDescriptorProto;
const scalarName = (number) =>
  Object.keys(TYPES)
    .find((name) => TYPES[name] === number)
    .slice('TYPE_'.length)
    .toLowerCase();

/** Everything about a descriptor set that shows on the wire, in text or in JSON, by full name. */
function factsOfDescriptorSet(path) {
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
  for (const file of descriptor.FileDescriptorSet.decode(readFileSync(path)).file) {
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

const ofTensorFlow = (facts) =>
  Object.fromEntries(Object.entries(facts).filter(([name]) => !/^(google|tfwire)\./.test(name)));

const compiledTable = () =>
  Object.fromEntries(declarationsIn(builtInRoot()).map((each) => [nameOf(each), factsOfDeclaration(each)]));

function protosAsProtocReadsThem() {
  const path = join(tempDir(), 'protos.binpb');
  execFileSync(PROTOC, [...protocSchemaArgs(), '--include_imports', `-o${path}`]);
  return factsOfDescriptorSet(path);
}

it('the compiled table says what protoc reads in protos/', () => {
  expect(ofTensorFlow(compiledTable())).toEqual(ofTensorFlow(protosAsProtocReadsThem()));
});

describe.skipIf(!HAS_REFERENCE)("TensorFlow's own descriptors", () => {
  const reference = () => factsOfDescriptorSet(join(REFERENCE, 'tensorflow/schema.binpb'));

  it('are equal to protos/', () => {
    expect(Object.keys(reference()).length).toBeGreaterThan(250);
    expect(ofTensorFlow(protosAsProtocReadsThem())).toEqual(ofTensorFlow(reference()));
  });

  it('are equal to the compiled table, with the well-known types they use', () => {
    const table = compiledTable();
    expect(ofTensorFlow(table)).toEqual(ofTensorFlow(reference()));
    expect(table).toMatchObject(reference());
  });
});
