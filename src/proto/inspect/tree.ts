import type { Out } from '../../base/out.ts';
import { printable } from '../../base/text.ts';
import { writeJsonScalar } from '../print/json.ts';
import { writeBase64, writeJsonString } from '../print/strings.ts';
import { readingsOf } from './readings.ts';
import type { FieldBytes, RunListener } from './runs.ts';

const WIRE_TYPES = ['varint', 'fixed64', 'length', 'group', '', 'fixed32'];

/** Writes runs as the items of a JSON list, with those of a message in its `fields`. */
export class RunTree implements RunListener {
  private isFirst = true;

  constructor(private readonly out: Out) {}

  run({ offset, end, number, wire, field, shape, value }: FieldBytes): void {
    const { out } = this;
    out.text(`${this.isFirst ? '' : ','}{"offset":${offset},"length":${end - offset},"number":${number}`);
    out.text(`,"wireType":"${WIRE_TYPES[wire]}"`);
    if (field) out.text(printable(`,"name":${JSON.stringify(field.name)},"type":${JSON.stringify(field.typeName)}`));
    this.isFirst = shape === 'message';
    if (shape === 'message') {
      out.text(',"fields":[');
      return;
    }
    if (shape === 'text') {
      out.text(',"value":');
      writeJsonString(out, value);
    } else if (shape === 'bytes') {
      out.text(',"base64":"');
      writeBase64(out, value);
      out.text('"');
    } else if (!field) out.text(`,"readings":${JSON.stringify(readingsOf(wire, value))}`);
    else if (shape === 'number') {
      out.text(',"value":');
      writeJsonScalar(out, field, value);
    } else {
      out.text(',"value":[');
      const { start, end: last } = value;
      for (value.pos = start; value.pos < last; ) {
        out.text(value.pos > start ? ',' : '');
        value.read(field.wire);
        writeJsonScalar(out, field, value);
      }
      out.text(']');
    }
    out.text('}');
  }

  close(): void {
    this.out.text(']}');
    this.isFirst = false;
  }
}
