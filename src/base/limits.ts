// docs/limits.md states each of these.

/** Protobuf's own ceiling on one message. */
export const MAX_MESSAGE_BYTES = 2 ** 31 - 1;

/** Messages inside messages, as in protoc. */
export const MAX_NESTING = 100;

/** A tensor expanded from a short value list. */
export const MAX_EXPANDED_BYTES = 2 ** 31 - 1;

/** One message after decompression, which can make a thousand bytes of each one. */
export const MAX_INFLATED_BYTES = 512 * 2 ** 20;
