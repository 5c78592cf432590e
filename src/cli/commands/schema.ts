import { TfwireError } from '../../base/error.ts';
import type { Palette } from '../../base/palette.ts';
import { printable } from '../../base/text.ts';
import { describe } from '../../schema/describe.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import { type Schema, unknownName } from '../../schema/lookup.ts';
import { opNameIn } from '../../schema/spellings.ts';
import { OPS } from '../../sim/runtime/ops/table.ts';
import { TfwireCommand } from '../command.ts';
import { standardOutput } from '../io/output.ts';
import { addSchemaOptions } from '../options/schema.ts';
import { describeOp } from './schema/describe-op.ts';
import { template } from './schema/template.ts';

/** Names that ask for one part of the list. */
const SECTIONS = new Map([
  ['types', 'message'],
  ['messages', 'message'],
  ['enums', 'enum'],
  ['services', 'service'],
  ['ops', 'op'],
]);

/** The package of the simulator's control messages, and the name that lists them. */
const OWN_PACKAGE = 'tfwire';

export function schemaCommand(): TfwireCommand {
  const command = new TfwireCommand('schema')
    .summary('list or describe types, services and ops')
    .description(
      `With no name, list every message type, enum and service, and the ops that simulated workers run. The names types, enums, services and ops each list one kind, and tfwire lists the simulator's own messages, which are otherwise left out.

With a name, describe that type, service or op. Names may be spelt as in Python, Java, Scala or C++, such as tf.raw_ops.OutfeedDequeue. --template prints a message as text format with every field at zero, to fill in and give to encode.`,
    )
    .argument('[name]', 'what to describe, such as Operation, EagerService or OutfeedDequeue')
    .option('--template', 'print a message for encode to read');
  return addSchemaOptions(command)
    .examples(
      { about: 'Find the types that have to do with heartbeats', run: 'tfwire schema | grep -i heartbeat' },
      { about: 'See the fields of a message', run: 'tfwire schema WorkerHeartbeatRequest' },
      { about: 'List the ops that simulated workers run', run: 'tfwire schema ops' },
      { about: 'Start a request to edit', run: 'tfwire schema WorkerHeartbeatRequest --template > request.txtpb' },
    )
    .action(async (name: string | undefined, options: SchemaOptions & { template?: boolean }) => {
      if (options.template && name === undefined) throw new TfwireError('usage', '--template needs a message type');
      const schema = await loadSchema(options);
      const output = standardOutput();
      if (options.template) output.write(template(schema.findType(name!), output.palette));
      else if (name === undefined || SECTIONS.has(name)) output.write(list(schema, name, output.palette));
      else if (name === OWN_PACKAGE) output.write(list(schema, undefined, output.palette, true));
      else output.write(describeNamed(schema, name, output.palette));
    });
}

function list(schema: Schema, section: string | undefined, palette: Palette, wantsOwn = false): string {
  const names = schema.allNames().filter((name) => name.startsWith(`${OWN_PACKAGE}.`) === wantsOwn);
  const rows = [
    ...names.map((name) => ({ kind: schema.kindOf(name)!, name: printable(name), about: '' })),
    ...[...(wantsOwn ? [] : OPS)].map(([name, op]) => ({ kind: 'op', name, about: op.summary })),
  ];
  const kinds = section ? [SECTIONS.get(section)!] : [...new Set(SECTIONS.values())];
  const lines = kinds.flatMap((kind) => {
    const chosen = rows.filter((row) => row.kind === kind).sort((a, b) => (a.name < b.name ? -1 : 1));
    if (!section) return chosen.map(({ name }) => `${palette.faint(kind.padEnd(8))}${name}`);
    const width = chosen.reduce((widest, { name }) => Math.max(widest, name.length), 0) + 2;
    return chosen.map(({ name, about }) => (about ? name.padEnd(width) + palette.faint(about) : name));
  });
  return `${lines.join('\n')}\n`;
}

/** An op and a type may share a name, as Identity does, and then both are described. */
function describeNamed(schema: Schema, name: string, palette: Palette): string {
  const bare = opNameIn(name);
  const ops = [...OPS].filter(([opName]) => opName.toLowerCase() === bare.toLowerCase());
  if (bare !== name && ops.length === 0) throw unknownName('op', bare, [...OPS.keys()]);
  const fullName = bare === name ? schema.find(name) : undefined;
  const parts = [
    ...ops.map(([opName, op]) => describeOp(opName, op, palette)),
    ...(fullName ? [describe(schema, fullName, palette)] : []),
  ];
  if (parts.length > 0) return parts.join('\n');
  throw schema.misplaced(name) ?? unknownName('name', name, [...schema.allNames(), ...OPS.keys()]);
}
