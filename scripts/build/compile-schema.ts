import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import { type Declaration, declarationsIn, nameOf } from '../../src/schema/declaration.ts';
import { factsOf } from '../../src/schema/facts.ts';
import { declareMessages } from './declare-messages.ts';
import { projectPath } from './paths.ts';

// Any may name these, so they are known even though TensorFlow's own messages use none of them.
const WELL_KNOWN = ['duration', 'empty', 'field_mask', 'struct', 'timestamp'];

/** Turns protos/ into the tables that src/schema reads, and into TypeScript declarations of every message. */
export function compileSchema(): void {
  const root = parseProtos();
  const all = declarationsIn(root);
  const topLevel = all.filter(({ parent }) => !(parent instanceof protobuf.Type));
  const comments = Object.fromEntries(all.flatMap(commentsOf));

  mkdirSync(projectPath('src/schema/generated'), { recursive: true });
  const write = (name: string, text: string) => writeFileSync(projectPath('src/schema/generated', name), text);
  write(
    'declarations.json',
    tableOf(topLevel, (each) => ({ uses: dependenciesOf(each), json: each.toJSON() })),
  );
  write('facts.json', tableOf(all, factsOf));
  write('comments.json', JSON.stringify(comments));
  write('messages.ts', declareMessages(all));
}

function tableOf(declarations: readonly Declaration[], entryOf: (declaration: Declaration) => object): string {
  const lines = declarations.map((each) => JSON.stringify(entryOf(each)));
  return JSON.stringify({ names: declarations.map(nameOf).join(' '), lines: lines.join('\n') });
}

function parseProtos(): protobuf.Root {
  const root = new protobuf.Root();
  root.resolvePath = (_origin, target) => (target.startsWith('google/') ? target : projectPath('protos', target));
  const own = readdirSync(projectPath('protos'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.proto'))
    .sort();
  root.loadSync([...own, ...WELL_KNOWN.map((name) => `google/protobuf/${name}.proto`)], { alternateCommentMode: true });
  root.resolveAll();
  return root;
}

/** The other top-level declarations that this one refers to directly. */
function dependenciesOf(declaration: Declaration): string[] {
  const nested = declaration instanceof protobuf.Type ? declarationsIn(declaration) : [];
  const referenced = [declaration, ...nested].flatMap((each): (protobuf.ReflectionObject | null)[] => {
    if (each instanceof protobuf.Type) return each.fieldsArray.map((field) => field.resolvedType);
    if (each instanceof protobuf.Enum) return [];
    return each.methodsArray.flatMap((method) => [method.resolvedRequestType, method.resolvedResponseType]);
  });
  const outermost = (object: protobuf.ReflectionObject): protobuf.ReflectionObject =>
    object.parent instanceof protobuf.Type ? outermost(object.parent) : object;
  const others = referenced.flatMap((object) => (object ? [outermost(object)] : [])).filter((o) => o !== declaration);
  return [...new Set(others.map(nameOf))];
}

function commentsOf(declaration: Declaration): [string, string][] {
  const name = nameOf(declaration);
  const entries: [string, string | null | undefined][] = [[name, declaration.comment]];
  if (declaration instanceof protobuf.Type) {
    for (const field of declaration.fieldsArray) entries.push([`${name}.${field.protoName}`, field.comment]);
  } else if (declaration instanceof protobuf.Service) {
    for (const method of declaration.methodsArray) entries.push([`${name}.${method.name}`, method.comment]);
  }
  return entries.filter((entry): entry is [string, string] => Boolean(entry[1]));
}
