import type { Palette } from '../base/palette.ts';
import { printable } from '../base/text.ts';
import type { FieldDescriptor } from './descriptor.ts';
import comments from './generated/comments.json';
import type { Schema } from './lookup.ts';

const WIDTH = 80;

/** A longer enum, such as DataType, would push the message that uses it off the screen. */
const MAX_SHOWN_VALUES = 12;

/** A declaration in the syntax of a .proto file, with full names. A message is followed by the enums it uses. */
export function describe(schema: Schema, fullName: string, palette: Palette): string {
  const descriptor = schema.descriptor(fullName)!;
  const enums = (descriptor.kind === 'message' ? descriptor.fields : []).flatMap(({ type }) => {
    const used = schema.descriptor(type);
    return used?.kind === 'enum' && Object.keys(used.values).length <= MAX_SHOWN_VALUES ? type : [];
  });
  return [fullName, ...new Set(enums)].map((each) => `${block(schema, each, palette).join('\n')}\n`).join('\n');
}

/** `text` as `//` lines that fit the screen. */
export function commentLines(text: string | null | undefined, indent: string, palette: Palette): string[] {
  const line = new RegExp(`\\S.{0,${WIDTH - indent.length - 4}}(?= |$)|\\S+`, 'g');
  const lines = printable((text ?? '').replace(/\s+/g, ' ')).match(line) ?? [];
  return lines.map((each) => indent + palette.faint(`// ${each.trimEnd()}`));
}

function block(schema: Schema, name: string, palette: Palette): string[] {
  const descriptor = schema.descriptor(name)!;
  const note = (indent: string, member?: string) => {
    const builtIn = (comments as Record<string, string>)[member ? `${name}.${member}` : name];
    return commentLines(schema.isOwn(name) ? schema.ownComment(name, member) : builtIn, indent, palette);
  };
  const lines = [...note(''), `${descriptor.kind} ${palette.strong(printable(name))} {`];

  if (descriptor.kind === 'enum') {
    for (const [value, number] of Object.entries(descriptor.values)) {
      lines.push(`  ${palette.constant(printable(value))} = ${palette.number(String(number))};`);
    }
  } else if (descriptor.kind === 'service') {
    const side = (isStream: boolean | undefined, type: string) => `(${isStream ? 'stream ' : ''}${printable(type)})`;
    for (const method of descriptor.methods) {
      lines.push(
        ...note('  ', method.name),
        `  rpc ${palette.name(printable(method.name))}${side(method.requestStream, method.requestType)}`,
        `      returns ${side(method.responseStream, method.responseType)};`,
      );
    }
  } else {
    const { fields, oneofs = [], reserved = [] } = descriptor;
    const fieldLines = (field: FieldDescriptor, indent: string) => [
      ...note(indent, field.name),
      indent + declare(field, palette),
    ];
    for (const field of fields) {
      const members = fields.filter(({ oneof }) => oneof === field.oneof);
      if (field.oneof === undefined) lines.push(...fieldLines(field, '  '));
      else if (members[0] === field) {
        const opening = `  oneof ${printable(oneofs[field.oneof]!)} {`;
        lines.push(opening, ...members.flatMap((each) => fieldLines(each, '    ')), '  }');
      }
    }
    const names = reserved.filter((each) => typeof each === 'string').map((each) => `"${printable(each)}"`);
    const ranges = reserved.flatMap((each) => (typeof each === 'string' ? [] : [...new Set(each)].join(' to ')));
    for (const list of [ranges, names]) if (list.length > 0) lines.push(`  reserved ${list.join(', ')};`);
  }
  return [...lines, '}'];
}

function declare(field: FieldDescriptor, palette: Palette): string {
  const type = field.keyType ? `map<${field.keyType}, ${field.type}>` : field.type;
  const label = field.repeated ? 'repeated ' : field.required ? 'required ' : field.optional ? 'optional ' : '';
  const fallback = field.defaultText === undefined ? '' : printable(` [default = ${field.defaultText}]`);
  const number = palette.number(String(field.number));
  return `${label}${printable(type)} ${palette.name(printable(field.name))} = ${number}${fallback};`;
}
