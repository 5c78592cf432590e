import protobuf from 'protobufjs/light.js';

export type Declaration = protobuf.Type | protobuf.Enum | protobuf.Service;
export type DeclarationKind = 'message' | 'enum' | 'service';

/** The declaration at exactly this path, where protobufjs's `lookup` would also search around it. */
export function declaredIn(root: protobuf.Root, path: readonly string[]): Declaration | undefined {
  let found: protobuf.ReflectionObject | null = root;
  for (const part of path) found = found instanceof protobuf.Namespace ? found.get(part) : null;
  return found && isDeclaration(found) ? found : undefined;
}

function isDeclaration(object: protobuf.ReflectionObject): object is Declaration {
  return object instanceof protobuf.Type || object instanceof protobuf.Enum || object instanceof protobuf.Service;
}

export function kindOf(declaration: Declaration): DeclarationKind {
  return declaration instanceof protobuf.Type ? 'message' : declaration instanceof protobuf.Enum ? 'enum' : 'service';
}

/** The full name, without protobufjs's leading dot. */
export function nameOf(object: protobuf.ReflectionObject): string {
  return object.fullName.slice(1);
}

/** Every message, enum and service below `namespace`, each parent before its children. */
export function declarationsIn(namespace: protobuf.NamespaceBase): Declaration[] {
  return namespace.nestedArray.flatMap((child) => [
    ...(isDeclaration(child) ? [child] : []),
    ...(child instanceof protobuf.Namespace ? declarationsIn(child) : []),
  ]);
}
