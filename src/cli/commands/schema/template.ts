import type protobuf from 'protobufjs/light.js';
import type { Palette } from '../../../base/palette.ts';
import { printable } from '../../../base/text.ts';
import { layoutOf } from '../../../schema/build-type.ts';
import { Kind, type Layout, type Slot } from '../../../schema/message-type.ts';

/** Levels of messages that are spelt out. Deeper ones are left as `{}`, or a template would run to pages. */
const OPEN_LEVELS = 2;
const LISTED_VALUES = 5;

/** Text format with every field at zero, to fill in and give to `encode`. */
export function template(type: protobuf.Type, palette: Palette): string {
  const lines = [`# ${type.fullName.slice(1)}`, ...fieldLines(layoutOf(type), [])];
  return lines.map((line) => `${printable(line).replace(/#.*/, (comment) => palette.faint(comment))}\n`).join('');
}

function fieldLines(layout: Layout, outer: readonly Layout[]): string[] {
  const levels = outer.filter(({ isMapEntry }) => !isMapEntry).length;
  const isOpen = layout.isMapEntry || (levels <= OPEN_LEVELS && !outer.includes(layout));
  return layout.slots.flatMap((slot) => {
    if (!isOpen && (!slot.required || outer.includes(layout))) return [];
    const isAlternative = slot.oneof >= 0 && layout.slots.find(({ oneof }) => oneof === slot.oneof) !== slot;
    const remark = [slot.repeated && !slot.isMap && 'repeated', slot.required && 'required', about(slot)];
    const comment = `  # ${remark.filter(Boolean).join(' ')}`;
    if (isAlternative) return `# or ${slot.textName}${slot.child ? ' {}' : `: ${zeroOf(slot)}`}${comment}`;
    if (!slot.child) return `${slot.textName}: ${zeroOf(slot)}${comment}`;
    const inner = fieldLines(slot.child, [...outer, layout]);
    if (inner.length === 0) return `${slot.textName} {}${comment}`;
    return [`${slot.textName} {${comment}`, ...inner.map((line) => `  ${line}`), '}'];
  });
}

function about({ enumNames, typeName }: Slot): string {
  if (!enumNames || enumNames.size < 2 || enumNames.size > LISTED_VALUES) return typeName;
  return `or ${[...enumNames.values()].reverse().slice(1).join(', ')}`;
}

function zeroOf({ kind, enumNames }: Slot): string {
  if (enumNames) return enumNames.get(0) ?? [...enumNames.values()].at(-1)!;
  if (kind === Kind.Bool) return 'false';
  return kind === Kind.String || kind === Kind.Bytes ? '""' : '0';
}
