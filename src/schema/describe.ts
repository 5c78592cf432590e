import protobuf from 'protobufjs/light.js';
import type { Palette } from '../base/palette.ts';
import { printable } from '../base/text.ts';
import { type Declaration, kindOf, nameOf } from './declaration.ts';
import comments from './generated/comments.json';

const WIDTH = 80;

/** A declaration in the syntax of a .proto file, with full names. A message is followed by the enums it uses. */
export function describe(declaration: Declaration, palette: Palette): string {
  const used = declaration instanceof protobuf.Type ? declaration.fieldsArray.map((field) => field.resolvedType) : [];
  // A long enum, such as DataType, would push the message itself off the screen.
  const enums = used.filter((type) => type instanceof protobuf.Enum).filter((e) => Object.keys(e.values).length <= 12);
  return [declaration, ...new Set(enums)].map((each) => `${block(each, palette).join('\n')}\n`).join('\n');
}

/** `text` as `//` lines that fit the screen. */
export function commentLines(text: string | null | undefined, indent: string, palette: Palette): string[] {
  const line = new RegExp(`\\S.{0,${WIDTH - indent.length - 4}}(?= |$)|\\S+`, 'g');
  const lines = printable((text ?? '').replace(/\s+/g, ' ')).match(line) ?? [];
  return lines.map((each) => indent + palette.faint(`// ${each.trimEnd()}`));
}

function block(declaration: Declaration, palette: Palette): string[] {
  const note = (object: protobuf.ReflectionObject, name: string, indent: string) =>
    commentLines(object.comment ?? (comments as Record<string, string>)[name], indent, palette);
  const name = nameOf(declaration);
  const lines = [...note(declaration, name, ''), `${kindOf(declaration)} ${palette.strong(printable(name))} {`];

  if (declaration instanceof protobuf.Enum) {
    for (const [value, number] of Object.entries(declaration.values)) {
      lines.push(`  ${palette.constant(printable(value))} = ${palette.number(String(number))};`);
    }
  } else if (declaration instanceof protobuf.Service) {
    for (const method of declaration.methodsArray) {
      const side = (isStream: boolean | undefined, type: protobuf.Type | null) =>
        `(${isStream ? 'stream ' : ''}${printable(nameOf(type!))})`;
      lines.push(
        ...note(method, `${name}.${method.name}`, '  '),
        `  rpc ${palette.name(printable(method.name))}${side(method.requestStream, method.resolvedRequestType)}`,
        `      returns ${side(method.responseStream, method.resolvedResponseType)};`,
      );
    }
  } else {
    const fieldLines = (field: protobuf.Field, indent: string) => [
      ...note(field, `${name}.${field.protoName}`, indent),
      indent + declare(field, palette),
    ];
    const fields = declaration.fieldsArray.toSorted((a, b) => a.id - b.id);
    for (const field of fields) {
      const oneof = realOneof(field);
      const members = oneof ? fields.filter((each) => each.partOf === oneof) : [];
      if (!oneof) lines.push(...fieldLines(field, '  '));
      else if (members[0] === field) {
        const oneofName = printable(oneof.name.replace(/(?<=[a-z\d])[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
        lines.push(`  oneof ${oneofName} {`, ...members.flatMap((each) => fieldLines(each, '    ')), '  }');
      }
    }
  }
  return [...lines, '}'];
}

/** proto3 keeps each `optional` field in a oneof of its own, which nobody wrote. */
function realOneof(field: protobuf.Field): protobuf.OneOf | null {
  return field.options?.proto3_optional ? null : field.partOf;
}

function declare(field: protobuf.Field, palette: Palette): string {
  const valueType = field.resolvedType ? nameOf(field.resolvedType) : field.type;
  const type = field instanceof protobuf.MapField ? `map<${field.keyType}, ${valueType}>` : valueType;
  const isOptional = field.hasPresence && !realOneof(field) && !(field.resolvedType instanceof protobuf.Type);
  const label = field.repeated ? 'repeated ' : field.required ? 'required ' : isOptional ? 'optional ' : '';
  const name = field.declaringField ? `[${nameOf(field.declaringField)}]` : (field.protoName ?? field.name);
  const given: unknown = field.options?.default;
  const spelt = field.type === 'string' || field.bytes ? JSON.stringify(given) : String(given);
  // protobufjs reads the numbers of a .proto file as doubles.
  const isRounded = field.long && typeof given === 'number' && !Number.isSafeInteger(given);
  const fallback = given === undefined ? '' : printable(` [default = ${isRounded ? 'about ' : ''}${spelt}]`);
  return `${label}${printable(type)} ${palette.name(printable(name))} = ${palette.number(String(field.id))}${fallback};`;
}
