import protobuf from 'protobufjs';
import descriptor, { type IDescriptorProto, type IFileDescriptorProto } from 'protobufjs/ext/descriptor.js';
import { builtInRoot } from './registry.ts';

/** The built-in schema as server reflection gives it out. Each answer is a file and then all that it imports. */
export class FileDescriptors {
  private readonly root = builtInRoot();
  private readonly files = filesOf(this.root);

  named(name: string): Uint8Array[] | undefined {
    return this.withImports(this.files.find((file) => file.name === name));
  }

  /** `symbol` is the full name of a type or a service, or of one of its members. */
  containing(symbol: string): Uint8Array[] | undefined {
    const found = symbol ? this.root.lookup(`.${symbol}`) : null;
    return this.withImports(this.files.find((file) => found?.parent && file.package === packageOf(found)));
  }

  private withImports(first: IFileDescriptorProto | undefined): Uint8Array[] | undefined {
    if (!first) return undefined;
    const needed = new Set([first]);
    for (const { dependency } of needed) {
      for (const file of this.files) if (dependency?.includes(file.name!)) needed.add(file);
    }
    return [...needed].map((file) => descriptor.FileDescriptorProto.encode(file).finish());
  }
}

/** A file for each package. protobufjs leaves out imports and misnames map entries, and strict clients refuse both. */
function filesOf(root: protobuf.Root): IFileDescriptorProto[] {
  const files = root.toDescriptor('proto3').file;
  for (const file of files) {
    const namespace = root.lookup(`.${file.package}`) as protobuf.Namespace;
    const used: protobuf.ReflectionObject[] = namespace.nestedArray
      .flatMap((child) => (child instanceof protobuf.Service ? child.methodsArray : []))
      .flatMap((method) => [method.resolvedRequestType!, method.resolvedResponseType!]);
    for (const message of file.messageType ?? []) completeMessage(message, namespace, used);
    const packages = new Set(used.map(packageOf));
    file.dependency = files.filter((other) => other !== file && packages.has(other.package!)).map(({ name }) => name!);
  }
  return files;
}

/** Spells type names in full, and adds the types that the message refers to to `used`. */
function completeMessage(
  message: IDescriptorProto,
  parent: protobuf.NamespaceBase,
  used: protobuf.ReflectionObject[],
): void {
  const type = parent.get(message.name!) as protobuf.Type;
  const nested = message.nestedType ?? [];
  const entries = nested.filter(({ options }) => options?.mapEntry);
  for (const each of nested) if (!entries.includes(each)) completeMessage(each, type, used);
  for (const field of message.field ?? []) {
    const { map, resolvedType } = type.fieldsById[field.number!]!;
    const entry = map ? entries.shift()! : undefined;
    if (entry) {
      entry.name += 'Entry';
      field.typeName = `${type.fullName}.${entry.name}`;
    }
    if (resolvedType) {
      (entry?.field?.[1] ?? field).typeName = resolvedType.fullName;
      used.push(resolvedType);
    }
    // It marks every field that cannot be packed as not packed, which clients would then show.
    if (field.options) delete field.options.packed;
  }
  // The fields of a oneof must stand together.
  const placeOf = ({ number }: { number?: number }) =>
    (type.fieldsById[number!]!.partOf?.fieldsArray[0] ?? { id: number! }).id;
  message.field?.sort((a, b) => placeOf(a) - placeOf(b));
}

function packageOf({ parent }: protobuf.ReflectionObject): string {
  const isMember = parent instanceof protobuf.Type || parent instanceof protobuf.Service;
  return isMember ? packageOf(parent) : parent!.fullName.slice(1);
}
