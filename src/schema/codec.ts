import type Long from 'long';
import type protobuf from 'protobufjs/light.js';
import type { Messages } from './generated/messages.ts';
import type { MessageType } from './message-type.ts';
import { builtIn } from './registry.ts';
import { builtInType } from './type-source.ts';

/** A message as we write it: any field may be left out, and a 64-bit one may be a safe integer. */
export type Init<T> = T extends Long
  ? Long | number
  : T extends Uint8Array | string | number | boolean | null | undefined
    ? T
    : T extends readonly (infer Element)[]
      ? readonly Init<Element>[]
      : { readonly [Key in keyof T]?: Init<T[Key]> | undefined };

export interface Codec<T> {
  readonly type: MessageType;
  encode(message: Init<T>): Uint8Array;
  /** Bytes fields of the result are views of `bytes`. Throws protobufjs's own error on damaged input. */
  decode(bytes: Uint8Array): T;
}

/** The typed edge of protobufjs for one built-in message. Its type is built on first use, so this is free to call. */
export function codec<Name extends keyof Messages>(name: Name): Codec<Messages[Name]> {
  let built: protobuf.Type | undefined;
  const reflection = (): protobuf.Type => {
    built ??= builtIn(name) as protobuf.Type;
    return built;
  };
  return {
    get type() {
      return builtInType(name);
    },
    encode: (message) =>
      reflection()
        .encode(message as object)
        .finish(true),
    decode: (bytes) => reflection().decode(bytes) as unknown as Messages[Name],
  };
}

/** The name of an enum value, or its number when the enum has no such value. */
export function enumName(values: Readonly<Record<string, number>>, value: number): string {
  return Object.keys(values).find((name) => values[name] === value) ?? String(value);
}
