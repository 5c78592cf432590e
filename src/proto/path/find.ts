// Finds the messages of some types wherever they lie, in bytes fields that hold a message too.
import { MAX_NESTING } from '../../base/limits.ts';
import type { Field, MessageType } from '../../schema/message-type.ts';
import { type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { ANY, embeddedTypeName, embeddingOf, typeInAny } from '../binary/embedded.ts';
import { partOfEntry, type Value, valuesOf } from '../binary/values.ts';
import { anyPath, fieldPath, itemPath } from './syntax.ts';

/** A message, and the way to it from the outermost one. */
export interface FoundMessage {
  readonly message: Value;
  /** The message that holds it. Map entries are passed over. */
  readonly parent: FoundMessage | undefined;
  /** The field of `parent` that holds it. */
  readonly field: Field | undefined;
  /** Its index in a list, or its key in a map. */
  readonly item: number | Value | undefined;
}

/** The path to a place, as `--field` takes it. Empty for the outermost message. */
export function pathOf({ message, parent, field, item }: FoundMessage): string {
  if (!parent || !field) return '';
  if (parent.message.field.child!.name === ANY) return anyPath(pathOf(parent), message.field.child!.name);
  const path = fieldPath(pathOf(parent), field.name);
  return item === undefined ? path : itemPath(path, item);
}

/** Keep one for a whole stream: it learns which fields can lead to the wanted types, and reads no others. */
export class MessageFinder {
  private readonly leads = new Map<MessageType, readonly Field[]>();

  constructor(
    private readonly wantedNames: readonly string[],
    private readonly schema?: TypeSource,
  ) {}

  /** Visits each wanted message in order of field number, and looks inside it only if `visit` returns true. */
  find(message: Value, visit: (place: FoundMessage) => boolean): void {
    this.search({ message, parent: undefined, field: undefined, item: undefined }, undefined, 0, visit);
  }

  private search(
    place: FoundMessage,
    mapKey: Value | undefined,
    depth: number,
    visit: (place: FoundMessage) => boolean,
  ): void {
    const type = place.message.field.child!;
    if ((this.wantedNames.includes(type.name) && !visit(place)) || depth === MAX_NESTING) return;
    for (const field of this.leadsOf(type)) {
      const values = valuesOf(place.message, field);
      for (let value = values.next(), index = 0; value; value = values.next(), index++) {
        const key = field.isMap ? partOfEntry(value, 0) : undefined;
        const message = key ? partOfEntry(value, 1) : field.child ? value : this.open(place.message, value, mapKey);
        const item = key ?? (field.repeated ? index : undefined);
        if (message) this.search({ message, parent: place, field, item }, key ?? mapKey, depth + 1, visit);
      }
    }
  }

  private open(holder: Value, bytes: Value, mapKey: Value | undefined): Value | undefined {
    const isAny = holder.field.child!.name === ANY;
    const name = isAny ? typeInAny(holder) : embeddedTypeName(bytes.field, mapKey);
    const type = name === undefined ? undefined : typeNamed(name, this.schema);
    return type && bytes.openAs(type);
  }

  private leadsOf(type: MessageType): readonly Field[] {
    let fields = this.leads.get(type);
    if (!fields) {
      fields = type.name === ANY ? type.fields.slice(1) : type.fields.filter((field) => this.mayLead(field, new Set()));
      this.leads.set(type, fields);
    }
    return fields;
  }

  private mayLead(field: Field, seen: Set<MessageType>): boolean {
    const embedding = embeddingOf(field);
    const type = embedding ? typeNamed(embedding.type, this.schema) : field.child;
    if (!type || seen.has(type)) return false;
    seen.add(type);
    if (type.name === ANY || this.wantedNames.includes(type.name)) return true;
    return type.fields.some((inner) => this.mayLead(inner, seen));
  }
}
