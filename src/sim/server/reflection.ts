import { ReflectionService } from '@grpc/reflection';
import { protoPath as healthProto } from 'grpc-health-check';
import protobuf from 'protobufjs';
import descriptor, { type IDescriptorProto, type IFileDescriptorProto } from 'protobufjs/ext/descriptor.js';
import { builtInRoot } from '../../schema/registry.ts';

type PackageDefinition = ConstructorParameters<typeof ReflectionService>[0];

/** Reflection over the built-in schema and the health service, listing only `services`. */
export function reflectionService(services: string[]): ReflectionService {
  const files = [builtInRoot(), protobuf.loadSync(healthProto).resolveAll() as protobuf.Root].flatMap(filesOf);
  const fileDescriptorProtos = files.map((file) => Buffer.from(descriptor.FileDescriptorProto.encode(file).finish()));
  // Of a package definition, the service reads only this field.
  return new ReflectionService({ all: { fileDescriptorProtos } } as unknown as PackageDefinition, { services });
}

/** A file for each package. protobufjs leaves out imports and misnames map entries, and strict clients refuse both. */
function filesOf(root: protobuf.Root): IFileDescriptorProto[] {
  const files = root.toDescriptor('proto3').file;
  for (const file of files) {
    const namespace = root.lookup(`.${file.package}`) as protobuf.Namespace;
    const used: protobuf.ReflectionObject[] = namespace.nestedArray
      .flatMap((child) => (child instanceof protobuf.Service ? child.methodsArray : []))
      .flatMap((method) => [method.resolvedRequestType!, method.resolvedResponseType!]);
    for (const message of file.messageType ?? []) mend(message, namespace, used);
    const packages = new Set(used.map(packageOf));
    file.dependency = files.filter((other) => other !== file && packages.has(other.package!)).map(({ name }) => name!);
  }
  return files;
}

/** Spells type names in full, and adds the types that the message refers to to `used`. */
function mend(message: IDescriptorProto, parent: protobuf.NamespaceBase, used: protobuf.ReflectionObject[]): void {
  const type = parent.get(message.name!) as protobuf.Type;
  const nested = message.nestedType ?? [];
  const entries = nested.filter(({ options }) => options?.mapEntry);
  for (const each of nested) if (!entries.includes(each)) mend(each, type, used);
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
}

function packageOf({ parent }: protobuf.ReflectionObject): string {
  return parent instanceof protobuf.Type ? packageOf(parent) : parent!.fullName.slice(1);
}
