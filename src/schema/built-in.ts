// The descriptors of the built-in declarations, nested ones too, from the table that the build makes of protos/.
import type { Descriptor, FieldDescriptor, MessageDescriptor } from './descriptor.ts';
import table from './generated/descriptors.json';

/** How the table stores a field. With the keys spelt out, every start of the program would scan twice the text. */
export type FieldRow = readonly [number: number, name: string, type: string, rest?: Partial<FieldDescriptor>];
export type Row = Exclude<Descriptor, MessageDescriptor> | (Omit<MessageDescriptor, 'fields'> & { fields: FieldRow[] });

/** Each parent comes before its children, and the related declarations come last. */
export const BUILT_IN_NAMES: readonly string[] = table.names.split(' ');

let lines: readonly string[] | undefined;
const parsed = new Map<string, Descriptor>();

export function builtInDescriptor(fullName: string): Descriptor | undefined {
  if (parsed.has(fullName)) return parsed.get(fullName);
  lines ??= table.lines.split('\n');
  const line = lines[BUILT_IN_NAMES.indexOf(fullName)];
  if (line === undefined) return undefined;
  const row: Row = JSON.parse(line);
  const descriptor = row.kind === 'message' ? { ...row, fields: row.fields.map(fieldIn) } : row;
  parsed.set(fullName, descriptor);
  return descriptor;
}

function fieldIn([number, name, type, rest]: FieldRow): FieldDescriptor {
  return { number, name, type, ...rest };
}

/** A built-in name without the messages that it is nested in. Packages are in lower case, and declarations are not. */
export function outermostOf(fullName: string): string {
  return /^(?:[a-z]\w*\.)*\w*/.exec(fullName)![0];
}

/** The files that declare a built-in type in TensorFlow's sources, such as `event` for event.proto and event_pb2. */
export function modulesOf(fullName: string): string[] {
  const outermost = outermostOf(fullName);
  return table.modules.split('\n').flatMap((line) => {
    const [scope, module, ...names] = line.split(' ');
    return names.some((name) => `${scope}.${name}` === outermost) ? module! : [];
  });
}
