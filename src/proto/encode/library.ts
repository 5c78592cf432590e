import protojson from 'protobufjs/ext/protojson.js';
import textformat from 'protobufjs/ext/textformat.js';
import type protobuf from 'protobufjs/light.js';
import type { SourceFormat } from './outline.ts';

/** Runs protobufjs's parser. Its errors have no dependable position. */
export function parseWithLibrary(
  view: protobuf.Type,
  text: string,
  format: SourceFormat,
  ignoreUnknownFields = false,
): object {
  return format === 'json'
    ? protojson.fromJsonString(view, text, { ignoreUnknownFields })
    : textformat.fromText(view, text);
}
