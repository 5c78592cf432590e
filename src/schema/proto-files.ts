import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import protobuf from 'protobufjs';
import descriptor, {
  type IDescriptorProto,
  type IEnumDescriptorProto,
  type IFieldDescriptorProto,
  type IFileOptions,
  type IServiceDescriptorProto,
} from 'protobufjs/ext/descriptor.js';
import api from 'protobufjs/google/protobuf/api.json';
import descriptorTypes from 'protobufjs/google/protobuf/descriptor.json';
import sourceContext from 'protobufjs/google/protobuf/source_context.json';
import typeTypes from 'protobufjs/google/protobuf/type.json';
import { messageOf, onFile, TfwireError } from '../base/error.ts';
import { declarationsIn, nameOf } from './declaration.ts';

/** Imports that need not be on disk: their types are built in. */
const BUILT_IN_IMPORT = /^(?:google\/protobuf|tensorflow|(?:xla\/)?tsl|tfwire)\//;

/** Only some of the types under these are built in, so those stand in only for a file that is nowhere to be found. */
const PARTLY_BUILT_IN_IMPORT = /^(?:google\/rpc|tensorflow_serving|xla)\//;

/** Imports that declare only options, which have no bearing on the bytes of a message. */
const OPTIONS_IMPORT =
  /^google\/api\/(?:annotations|client|field_behavior|resource)\.proto$|(?:^|\/)(?:validate\/validate|gogoproto\/gogo)\.proto$/;

/** Google's files that the built-in schema has no use for, each with the files it imports. */
const GOOGLE_FILES: Readonly<Record<string, readonly { nested: { google: { nested: { protobuf: object } } } }[]>> = {
  'google/protobuf/descriptor.proto': [descriptorTypes],
  'google/protobuf/source_context.proto': [sourceContext],
  'google/protobuf/type.proto': [sourceContext, typeTypes],
  'google/protobuf/api.proto': [sourceContext, typeTypes, api],
};

/** Loads schema files into one root, each once, leaving references unresolved. */
export class ProtoFiles {
  /** By full name, the file that each declaration is from, without its directory and suffix. */
  readonly modules = new Map<string, string>();
  readonly #seen = new Set<string>();

  constructor(
    private readonly root: protobuf.Root,
    private readonly includeDirectories: readonly string[],
  ) {}

  add(name: string): void {
    const path = [name, ...this.includeDirectories.map((directory) => join(directory, name))].find(existsSync) ?? name;
    if (/\.proto$/i.test(path)) this.#addProto(path);
    else this.#addDescriptorSet(path);
  }

  #addProto(path: string): void {
    const source = new TextDecoder().decode(read(path));
    if (!this.#isNew(realpathSync(path))) return;
    let parsed: protobuf.IParserResult;
    try {
      parsed = protobuf.parse(source, this.root, { keepCase: true, alternateCommentMode: true });
    } catch (error) {
      if (source.includes('\0')) {
        throw new TfwireError('input', `${path} is not UTF-8 text`, { hint: 'save it as UTF-8', cause: error });
      }
      const [, reason, line] = /^(.*?)(?: \(line (\d+)\))?$/s.exec(messageOf(error))!;
      throw new TfwireError('input', `${path}: ${line ? `line ${line}: ` : ''}${reason}`, {
        hint: 'if protoc accepts the file, give what `protoc --include_imports -o FILE` writes instead',
        cause: error,
      });
    }
    this.#noteModule(path);
    for (const name of parsed.imports ?? []) {
      if (this.#import(name, path)) continue;
      throw new TfwireError('input', `${path} imports ${name}, which was not found`, {
        hint: 'name the directory that it is under with -I',
      });
    }
    for (const name of parsed.weakImports ?? []) this.#import(name, path);
  }

  #import(name: string, importer: string): boolean {
    if (Object.hasOwn(GOOGLE_FILES, name)) {
      for (const file of GOOGLE_FILES[name]!) this.#addMissing(file as protobuf.INamespace, this.root);
      this.#noteModule(name);
      return true;
    }
    const isOptional = BUILT_IN_IMPORT.test(name) || OPTIONS_IMPORT.test(name);
    // An import is named from the root of its source tree, which is usually somewhere above the importer.
    const above = isOptional ? [] : directoriesAbove(dirname(resolve(importer)));
    const directories = [...this.includeDirectories, dirname(importer), '.', ...above];
    const path = directories.map((directory) => resolve(directory, name)).find(existsSync);
    if (path) this.#addProto(path);
    return path !== undefined || isOptional || PARTLY_BUILT_IN_IMPORT.test(name);
  }

  #addMissing({ nested = {} }: protobuf.INamespace, into: protobuf.NamespaceBase): void {
    for (const [name, json] of Object.entries(nested)) {
      if (!('fields' in json || 'values' in json)) this.#addMissing(json, into.define(name));
      else if (!into.get(name)) into.addJSON({ [name]: json });
    }
  }

  #addDescriptorSet(path: string): void {
    const bytes = read(path);
    try {
      const { file: files } = descriptor.FileDescriptorSet.decode(bytes) as unknown as { file: DescribedFile[] };
      if (files.length === 0) throw new Error('it describes no file');
      const described = new Set(files.map(({ name }) => name));
      for (const file of files) {
        for (const name of file.dependency) if (!described.has(name)) this.#import(name, path);
        if (this.#isNew(file.name)) this.#addDescribed(file);
      }
    } catch (error) {
      if (error instanceof TfwireError) throw error;
      throw new TfwireError('input', `${path} is not a descriptor set: ${messageOf(error)}`, {
        hint: 'give a file named *.proto, or what `protoc --include_imports -o FILE` writes',
      });
    }
  }

  /** `Root.fromDescriptor` would resolve at once, before built-in types can stand in for missing imports. */
  #addDescribed(file: DescribedFile): void {
    const { syntax, options } = file;
    // A file with nothing in it resolves, and gives its features in the library's own form.
    const features = protobuf.Root.fromDescriptor({ file: [{ options }] }).options?.features;
    const edition = syntax === 'editions' ? EDITIONS[file.edition] : syntax || 'proto2';
    if (!edition) throw new Error(`${file.name} is of an edition newer than tfwire knows`);
    const context = { edition, features, keepCase: true };
    const members = [
      ...file.messageType.map((each) => protobuf.Type.fromDescriptor(each, context)),
      ...file.enumType.map((each) => protobuf.Enum.fromDescriptor(each, context)),
      ...file.extension.map((each) => protobuf.Field.fromDescriptor(each, context)),
      ...file.service.map((each) => protobuf.Service.fromDescriptor(each, context)),
    ];
    const groups = file.extension
      .filter(({ type }) => type === TYPE_GROUP)
      .map(({ typeName }) => typeName?.split('.').at(-1));
    const scope = file.package ? this.root.define(file.package) : this.root;
    for (const member of members) {
      if (groups.includes(member.name)) Object.assign(member, { group: true });
      if (!scope.get(member.name)) scope.add(member);
    }
    this.#noteModule(file.name);
  }

  #noteModule(path: string): void {
    for (const declaration of declarationsIn(this.root)) {
      if (!this.modules.has(nameOf(declaration))) this.modules.set(nameOf(declaration), basename(path, '.proto'));
    }
  }

  #isNew(key: string): boolean {
    return this.#seen.size < this.#seen.add(key).size;
  }
}

interface DescribedFile {
  name: string;
  package: string;
  syntax: string;
  edition: number;
  options: IFileOptions;
  dependency: string[];
  messageType: IDescriptorProto[];
  enumType: IEnumDescriptorProto[];
  extension: IFieldDescriptorProto[];
  service: IServiceDescriptorProto[];
}

/** As descriptor.proto numbers them. */
const TYPE_GROUP = 10;
const EDITIONS: Readonly<Record<number, string>> = { 1000: '2023', 1001: '2024', 1002: '2026' };

function directoriesAbove(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [] : [parent, ...directoriesAbove(parent)];
}

function read(path: string): Buffer {
  return onFile('read', path, () => readFileSync(path));
}
