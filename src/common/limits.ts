// docs/limits.md states each of these.

/** Protobuf's own ceiling on one message. */
export const MAX_MESSAGE_BYTES = 2 ** 31 - 1;

/** Messages inside messages, as in protoc. */
export const MAX_NESTING = 100;

/** A tensor expanded from a short value list, or a frame after decompression. */
export const MAX_EXPANDED_BYTES = 2 ** 31 - 1;
