import protobuf from 'protobufjs/light.js';
import { messageOf, TfwireError } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { builtInDescriptor } from './built-in.ts';
import { catalogueOf, type Declaration, declarationsIn, declaredIn, nameOf } from './declaration.ts';
import { Schema } from './lookup.ts';
import { ProtoFiles } from './proto-files.ts';
import { defineBuiltIn } from './registry.ts';

/** Reads `.proto` files and descriptor sets. Types they use and do not define are taken from the built-in ones. */
export function loadUserSchema(paths: readonly string[], includeDirectories: readonly string[]): Schema {
  const root = new protobuf.Root();
  const files = new ProtoFiles(root, includeDirectories);
  for (const path of paths) files.add(path);

  if (declarationsIn(root).length === 0) throw new TfwireError('input', `${paths.join(', ')} defines no type`);

  // ProtoJSON's special forms are tied to the built-in definitions of the well-known types.
  for (const each of declarationsIn(root)) {
    const builtIn = each.fullName.startsWith('.google.') ? builtInDescriptor(nameOf(each)) : undefined;
    if (builtIn && !builtIn.isRelated) each.parent?.remove(each);
  }
  nameGroups(root);
  const modules = new Map(declarationsIn(root).map((each) => [nameOf(each), files.modules.get(nameOf(each))!]));
  try {
    qualifyReferences(root);
    root.resolveAll();
  } catch (error) {
    if (error instanceof TfwireError) throw error.at(paths.join(', '));
    throw new TfwireError('input', `${paths.join(', ')}: ${messageOf(error)}`, { cause: error });
  }
  return new Schema({ modules, catalogue: catalogueOf(root) });
}

/** A group's field is its name in lower case, where protobufjs lowers only the first letter. */
function nameGroups(namespace: protobuf.NamespaceBase): void {
  for (const member of membersOf(namespace)) {
    if (member instanceof protobuf.Namespace) nameGroups(member);
    if (!(member instanceof protobuf.Field) || member.declaringField) continue;
    const isGroup = (namespace.get(member.type) as { group?: boolean } | null)?.group;
    if (!isGroup || member.name === member.name.toLowerCase()) continue;
    const { partOf } = member;
    partOf?.remove(member);
    namespace.remove(member);
    member.name = member.name.toLowerCase();
    (partOf ?? namespace).add(member);
  }
}

function membersOf(namespace: protobuf.NamespaceBase): protobuf.ReflectionObject[] {
  return [...(namespace instanceof protobuf.Type ? namespace.fieldsArray : []), ...namespace.nestedArray];
}

/** protobufjs also looks for a name inside sibling messages, and may find the wrong type. Full names leave no doubt. */
function qualifyReferences(namespace: protobuf.NamespaceBase): void {
  for (const member of membersOf(namespace)) {
    if (member instanceof protobuf.Field) {
      if (member.declaringField || Object.hasOwn(protobuf.types.basic, member.type)) continue;
      member.type = qualify(member.type, member);
      if (member.extensionField) member.extensionField.type = member.type;
    } else if (member instanceof protobuf.Service) {
      for (const method of member.methodsArray) {
        method.requestType = qualify(method.requestType, method);
        method.responseType = qualify(method.responseType, method);
      }
    } else if (member instanceof protobuf.Namespace) {
      qualifyReferences(member);
    }
  }
}

/** Protobuf's rule: the innermost enclosing scope that has the name. */
function qualify(reference: string, user: protobuf.ReflectionObject): string {
  const { root } = user;
  const scope = reference.startsWith('.') ? [] : nameOf(user).split('.').slice(0, -1);
  const path = reference.split('.').filter(Boolean);
  for (let depth = scope.length; depth >= 0; depth--) {
    const parts = [...scope.slice(0, depth), ...path];
    for (let length = 2; length <= parts.length; length++) defineBuiltIn(root, parts.slice(0, length).join('.'));
    const found = declared(root, parts);
    if (found) return found.fullName;
  }
  const known = declarationsIn(root).map((each) => each.name);
  throw new TfwireError('input', `${nameOf(user)} uses the type ${reference}, which is not defined`, {
    hint: didYouMean(path.at(-1) ?? '', known) ?? 'import its file, or write the descriptor set with --include_imports',
  });
}

function declared(root: protobuf.Root, parts: readonly string[]): Declaration | undefined {
  const found = declaredIn(root, parts);
  return found instanceof protobuf.Service ? undefined : found;
}
