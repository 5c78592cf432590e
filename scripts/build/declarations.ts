// src/schema has similar walks, but cannot be imported here: it loads the table that the build is making.
import protobuf from 'protobufjs';

export type Declaration = protobuf.Type | protobuf.Enum | protobuf.Service;

export function declarationsIn(namespace: protobuf.NamespaceBase): Declaration[] {
  return namespace.nestedArray.flatMap((child) => {
    if (child instanceof protobuf.Type || child instanceof protobuf.Enum || child instanceof protobuf.Service) {
      return [child];
    }
    return child instanceof protobuf.Namespace ? declarationsIn(child) : [];
  });
}

export function withNested(declaration: Declaration): Declaration[] {
  return declaration instanceof protobuf.Type
    ? [declaration, ...declarationsIn(declaration).flatMap(withNested)]
    : [declaration];
}
