import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseMessage } from '../../src/proto/encode/parse-message.ts';
import { nameOf } from '../../src/schema/declaration.ts';
import { Schema } from '../../src/schema/lookup.ts';
import { loadUserSchema } from '../../src/schema/user-schema.ts';
import { ROOT, tempDir } from '../support/cli.ts';

const schema = new Schema();

it('builds only what a type needs', async () => {
  // A copy of its own, since other test files have built types in the shared one.
  const { builtIn } = await import('../../src/schema/registry.ts?unused');
  const { root } = builtIn('tensorflow.WatchdogConfig');
  expect(root.lookup('tensorflow.Event')).toBeNull();
  expect(builtIn('tensorflow.Event').root).toBe(root);
});

it.each([
  ['OPERATION', 'tensorflow.eager.Operation'],
  ['eager.Operation', 'tensorflow.eager.Operation'],
  ['.tensorflow.eager.Operation', 'tensorflow.eager.Operation'],
  ['tensorflow::eager::Operation', 'tensorflow.eager.Operation'],
  ['type.googleapis.com/tensorflow.Event', 'tensorflow.Event'],
  ['org.platanios.tensorflow.proto.Operation', 'tensorflow.eager.Operation'],
  ['org.tensorflow.distruntime.createworkersessionrequest', 'tensorflow.CreateWorkerSessionRequest'],
  ['org.tensorflow.proto.framework.TensorShapeProto$Dim', 'tensorflow.TensorShapeProto.Dim'],
  ['tensorflow.core.util.event_pb2.Event', 'tensorflow.Event'],
  ['tf.train.Example', 'tensorflow.Example'],
  ['BytesList', 'tensorflow.BytesList'],
  ['dim', 'tensorflow.TensorShapeProto.Dim'],
  ['Any', 'google.protobuf.Any'],
  ['WorkerHeartbeatRequest', 'tensorflow.WorkerHeartbeatRequest'],
  ['event_pb2.WorkerHeartbeatRequest', 'tensorflow.WorkerHeartbeatRequest'],
  ['dispatcher_pb2.WorkerHeartbeatRequest', 'tensorflow.data.WorkerHeartbeatRequest'],
  ['org.tensorflow.proto.data.WorkerHeartbeatResponse', 'tensorflow.data.WorkerHeartbeatResponse'],
  ['tensorflow.data.Dispatcher$WorkerHeartbeatRequest', 'tensorflow.data.WorkerHeartbeatRequest'],
  ['EagerServiceOuterClass.Operation', 'tensorflow.eager.Operation'],
  ['tensorflow.eager.EagerServiceOuterClass$Operation$Input$Builder', 'tensorflow.eager.Operation.Input'],
  ['tensorflow.eager.eager_service.Operation', 'tensorflow.eager.Operation'],
  ['tensorflow::TensorShapeProto_Dim', 'tensorflow.TensorShapeProto.Dim'],
  ['RemoteTensorHandleOrBuilder', 'tensorflow.eager.RemoteTensorHandle'],
  ['CreateWorkerSessionRequest.Builder', 'tensorflow.CreateWorkerSessionRequest'],
  ['tensorflow_serving.apis.predict_pb2.PredictRequest', 'tensorflow.serving.PredictRequest'],
  ['summary_pb2.HistogramProto', 'tensorflow.HistogramProto'],
  ['com.google.protobuf.Any', 'google.protobuf.Any'],
  ['descriptor_pb2.FileDescriptorSet', 'google.protobuf.FileDescriptorSet'],
  ['SavedObject', 'tensorflow.SavedObject'],
  ['saved_metadata_pb2.SavedObject', 'third_party.tensorflow.python.keras.protobuf.SavedObject'],
  ['XSpace', 'tensorflow.profiler.XSpace'],
])('finds %s', (name, expected) => expect(schema.findType(name).name).toBe(expected));

it.each([
  ['Operaton', /unknown type/, /tensorflow.eager.Operation\?/],
  ['tensorflow.serving.Event', /unknown type/, /tensorflow.Event/],
  ['org.tensorflow.Summary.Event', /unknown type/, /tensorflow.Event/],
  ['my_pb2.Event', /my_pb2 has no Event/, /tensorflow.Event \(in event_pb2\)/],
  ['org.apache.beam.Event', /has no Event/, /--schema/],
  ['ListValue', /ambiguous/, /tensorflow.ListValue\ngoogle.protobuf.ListValue/],
  ['DataType', /is an enum/, /tfwire schema DataType/],
  ['tensorflow', /unknown type/, /tfwire schema/],
  ['__proto__', /unknown type/, /./],
  ['tensorflow.Event.step', /unknown type/, /./],
  ['', /unknown type/, /./],
])('refuses %j', (name, message, hint) => {
  const expected = { kind: 'usage', message: expect.stringMatching(message), hint: expect.stringMatching(hint) };
  expect(() => schema.findType(name)).toThrow(expect.objectContaining(expected));
});

describe("the user's schema", () => {
  function load(files, includes = []) {
    const directory = tempDir();
    for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
    return loadUserSchema([join(directory, Object.keys(files)[0])], includes);
  }

  it('has proto2 groups, extensions and scoping', () => {
    const own = loadUserSchema(['legacy.proto'], [join(ROOT, 'test/schema/protos')]);
    const text = 'name: "" DataPoint { x: -1 } note { text: "a" } [lab.run_label]: "b"';
    const bytes = parseMessage(own.findType('trial'), text, { schema: own });
    expect(Buffer.from(bytes).toString('hex')).toBe('0a00232801247a030a0161a2060162');
  });

  it("may import TensorFlow's files by their upstream paths, and wins a clash of short names", () => {
    const own = load({
      'a.proto': `\ufeffsyntax = "proto3";\r\npackage mine; import "tensorflow/core/framework/tensor.proto"; import "b.proto";
        import "google/protobuf/api.proto";
        message Event { tensorflow.TensorProto loss = 1; Tag tag = 2; tensorflow.DataType dtype = 3; }`,
      'b.proto': 'syntax = "proto3"; message Tag {}',
    });
    expect(own.findType('Event').reflection.fieldsArray.map((field) => nameOf(field.resolvedType))).toEqual([
      'tensorflow.TensorProto',
      'Tag',
      'tensorflow.DataType',
    ]);
    const names = ['tensorflow.Event', 'event_pb2.Event', 'a_pb2.Event'].map((name) => own.findType(name).name);
    expect(names).toEqual(['tensorflow.Event', 'tensorflow.Event', 'mine.Event']);
  });

  it("may use TF Serving's types without their files", () => {
    const own = load({
      'a.proto':
        'import "tensorflow_serving/apis/model.proto"; message A { optional tensorflow.serving.ModelSpec spec = 1; }',
    });
    expect(Buffer.from(parseMessage(own.findType('A'), 'spec { version { value: 2 } }')).toString('hex')).toBe(
      '0a0412020802',
    );
  });

  it('finds imports from the root of a source tree, and does without files of options', () => {
    const directory = join(tempDir(), 'acme/v1');
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, 'b.proto'), 'message B {}');
    const imports = 'import "acme/v1/b.proto"; import "google/api/annotations.proto";';
    writeFileSync(join(directory, 'a.proto'), `${imports} message A { optional B b = 1; }`);
    expect(
      nameOf(loadUserSchema([join(directory, 'a.proto')], []).findType('A').reflection.fields.b.resolvedType),
    ).toBe('B');
  });

  it.each([
    [{ 'a.proto': Buffer.from('\ufeffmessage A {}', 'utf16le') }, /a\.proto is not UTF-8 text/],
    [{ 'a.proto': 'syntax = "proto3";\nmessage A {\n int32 a 1; }' }, /a\.proto: line 3: /],
    [{ 'a.proto': 'import "gone.proto";' }, /imports gone.proto, which was not found/],
    [{ 'a.proto': 'message A { optional B b = 1; }' }, /A.b uses the type B, which is not defined/],
    [{ 'a.binpb': 'not protobuf' }, /is not a descriptor set/],
  ])('is refused with the cause: %j', (files, reason) => expect(() => load(files)).toThrow(reason));
});
