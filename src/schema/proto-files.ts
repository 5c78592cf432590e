import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import protobuf from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor.js';
import api from 'protobufjs/google/protobuf/api.json';
import descriptorTypes from 'protobufjs/google/protobuf/descriptor.json';
import sourceContext from 'protobufjs/google/protobuf/source_context.json';
import typeTypes from 'protobufjs/google/protobuf/type.json';
import { messageOf, onFile, TfwireError } from '../base/error.ts';

/** Imports that need not be on disk: their types are built in. */
const BUILT_IN_IMPORT = /^(?:google\/protobuf|tensorflow|(?:xla\/)?tsl|tfwire)\//;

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
      return true;
    }
    const isOptional = BUILT_IN_IMPORT.test(name) || OPTIONS_IMPORT.test(name);
    // An import is named from the root of its source tree, which is usually somewhere above the importer.
    const above = isOptional ? [] : directoriesAbove(dirname(resolve(importer)));
    const directories = [...this.includeDirectories, dirname(importer), '.', ...above];
    const path = directories.map((directory) => resolve(directory, name)).find(existsSync);
    if (path) this.#addProto(path);
    return path !== undefined || isOptional;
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
    const { resolveAll } = protobuf.Root.prototype;
    let part: protobuf.Root;
    try {
      protobuf.Root.prototype.resolveAll = function unresolved() {
        return this;
      };
      part = protobuf.Root.fromDescriptor({ file: [file] }, { keepCase: true });
    } finally {
      protobuf.Root.prototype.resolveAll = resolveAll;
    }
    const [from, into] = [part, this.root].map((root) => (file.package ? root.define(file.package) : root));
    for (const member of [...from!.nestedArray]) if (!into!.get(member.name)) into!.add(member);
  }

  #isNew(key: string): boolean {
    return this.#seen.size < this.#seen.add(key).size;
  }
}

interface DescribedFile {
  name: string;
  package: string;
  dependency: string[];
}

function directoriesAbove(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [] : [parent, ...directoriesAbove(parent)];
}

function read(path: string): Buffer {
  return onFile('read', path, () => readFileSync(path));
}
