import type { Palette } from '../../../base/palette.ts';
import { printable } from '../../../base/text.ts';
import { type Field, Kind, type MessageType } from '../../../schema/message-type.ts';

/** Levels of messages that are spelt out. Deeper ones are left as `{}`, or a template would run to pages. */
const OPEN_LEVELS = 2;
const LISTED_VALUES = 5;

/** Text format with every field at zero, to fill in and give to `encode`. */
export function template(type: MessageType, palette: Palette): string {
  const lines = [`# ${type.name}`, ...fieldLines(type, [])];
  return lines.map((line) => `${printable(line).replace(/#.*/, (comment) => palette.faint(comment))}\n`).join('');
}

function fieldLines(type: MessageType, outer: readonly MessageType[]): string[] {
  const levels = outer.filter(({ isMapEntry }) => !isMapEntry).length;
  const isOpen = type.isMapEntry || (levels <= OPEN_LEVELS && !outer.includes(type));
  return type.fields.flatMap((field) => {
    if (!isOpen && (!field.required || outer.includes(type))) return [];
    const isAlternative = field.oneof >= 0 && type.fields.find(({ oneof }) => oneof === field.oneof) !== field;
    const remark = [field.repeated && !field.isMap && 'repeated', field.required && 'required', about(field)];
    const comment = `  # ${remark.filter(Boolean).join(' ')}`;
    if (isAlternative) return `# or ${field.textName}${field.child ? ' {}' : `: ${zeroOf(field)}`}${comment}`;
    if (!field.child) return `${field.textName}: ${zeroOf(field)}${comment}`;
    const inner = fieldLines(field.child, [...outer, type]);
    if (inner.length === 0) return `${field.textName} {}${comment}`;
    return [`${field.textName} {${comment}`, ...inner.map((line) => `  ${line}`), '}'];
  });
}

function about({ enumNames, typeName }: Field): string {
  if (!enumNames || enumNames.size < 2 || enumNames.size > LISTED_VALUES) return typeName;
  return `or ${[...enumNames.values()].reverse().slice(1).join(', ')}`;
}

function zeroOf({ kind, enumNames }: Field): string {
  if (enumNames) return enumNames.get(0) ?? [...enumNames.values()].at(-1)!;
  if (kind === Kind.Bool) return 'false';
  return kind === Kind.String || kind === Kind.Bytes ? '""' : '0';
}
