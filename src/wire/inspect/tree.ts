import { printable } from '../../common/text.ts';
import { writeJsonScalar } from '../print/json-scalars.ts';
import type { Out } from '../print/out.ts';
import { writeBase64, writeJsonString } from '../print/strings.ts';
import { readingsOf } from './readings.ts';
import type { Run, RunListener } from './runs.ts';

const WIRE_TYPES = ['varint', 'fixed64', 'length', 'group', '', 'fixed32'];

/** Writes runs as the items of a JSON list, with those of a message in its `fields`. */
export class RunTree implements RunListener {
  private isFirst = true;

  constructor(private readonly out: Out) {}

  run({ offset, end, number, wire, slot, shape, value }: Run): void {
    const { out } = this;
    out.ascii(`${this.isFirst ? '' : ','}{"offset":${offset},"length":${end - offset},"number":${number}`);
    out.ascii(`,"wireType":"${WIRE_TYPES[wire]}"`);
    if (slot) out.text(printable(`,"name":${JSON.stringify(slot.name)},"type":${JSON.stringify(slot.typeName)}`));
    this.isFirst = shape === 'message';
    if (shape === 'message') {
      out.ascii(',"fields":[');
      return;
    }
    if (shape === 'text') {
      out.ascii(',"value":');
      writeJsonString(out, value);
    } else if (shape === 'bytes') {
      out.ascii(',"base64":"');
      writeBase64(out, value);
      out.ascii('"');
    } else if (!slot) out.ascii(`,"readings":${JSON.stringify(readingsOf(wire, value))}`);
    else if (shape === 'number') {
      out.ascii(',"value":');
      writeJsonScalar(out, slot, value);
    } else {
      out.ascii(',"value":[');
      const { start, end: last } = value;
      for (value.pos = start; value.pos < last; ) {
        out.ascii(value.pos > start ? ',' : '');
        value.read(slot.wire);
        writeJsonScalar(out, slot, value);
      }
      out.ascii(']');
    }
    out.ascii('}');
  }

  close(): void {
    this.out.ascii(']}');
    this.isFirst = false;
  }
}
