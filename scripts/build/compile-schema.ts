import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import type { FieldRow, Row } from '../../src/schema/built-in.ts';
import { catalogueOf, declarationsIn, nameOf } from '../../src/schema/declaration.ts';
import type { Catalogue, Descriptor, FieldDescriptor } from '../../src/schema/descriptor.ts';
import { declareMessages } from './declare-messages.ts';
import { projectPath } from './paths.ts';

// Any may name these, so they are known even though TensorFlow's own messages use none of them.
const WELL_KNOWN = ['duration', 'empty', 'field_mask', 'struct', 'timestamp', 'wrappers'];

/** The directories under protos/ that hold what workers exchange. What the others declare counts as related. */
const CORE = /^(?:tensorflow|tfwire)[\\/]/;

/** Turns protos/ into the tables that src/schema reads, and into TypeScript declarations of every message. */
export function compileSchema(): void {
  const files = readdirSync(projectPath('protos'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.proto'))
    .sort();
  const root = new protobuf.Root();
  root.resolvePath = (_origin, target) => (target.startsWith('google/') ? target : projectPath('protos', target));
  const load = (names: string[]) => root.loadSync(names, { alternateCommentMode: true }).resolveAll();
  load([...files.filter((file) => CORE.test(file)), ...WELL_KNOWN.map((name) => `google/protobuf/${name}.proto`)]);
  const core = new Set(declarationsIn(root));
  load(files);
  protobuf.parse(readFileSync(projectPath('node_modules/protobufjs/google/protobuf/descriptor.proto'), 'utf8'), root);
  root.resolveAll();

  const all = [...new Set([...core, ...declarationsIn(root)])];
  const names = all.map(nameOf);
  const catalogue = catalogueOf(root);
  const rows = all.map((each) => JSON.stringify(rowOf(catalogue.descriptor(nameOf(each))!, !core.has(each))));
  const modules = readFileSync(projectPath('protos/modules.txt'), 'utf8').replace(/\r|^#.*\n/gm, '');
  const comments = names
    .filter((name) => !name.startsWith('google.protobuf.'))
    .flatMap((name) => commentsOf(catalogue, name));

  const directory = projectPath('src/schema/generated');
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const write = (name: string, text: string) => writeFileSync(`${directory}/${name}`, text);
  // Strings that are split and parsed on demand cost start-up less than the objects would.
  write('descriptors.json', JSON.stringify({ names: names.join(' '), lines: rows.join('\n'), modules }));
  write('comments.json', JSON.stringify(Object.fromEntries(comments)));
  write('messages.ts', declareMessages(all));
}

function rowOf(descriptor: Descriptor, isRelated: boolean): Row {
  const row = descriptor.kind === 'message' ? { ...descriptor, fields: descriptor.fields.map(fieldRow) } : descriptor;
  return isRelated ? { ...row, isRelated } : row;
}

function fieldRow({ number, name, type, ...rest }: FieldDescriptor): FieldRow {
  return Object.values(rest).some((value) => value !== undefined) ? [number, name, type, rest] : [number, name, type];
}

function commentsOf(catalogue: Catalogue, name: string): (string | undefined)[][] {
  const descriptor = catalogue.descriptor(name)!;
  const members =
    descriptor.kind === 'message' ? descriptor.fields : descriptor.kind === 'service' ? descriptor.methods : [];
  const ofMembers = members.map((member) => [`${name}.${member.name}`, catalogue.comment?.(name, member.name)]);
  return [[name, catalogue.comment?.(name)], ...ofMembers];
}
