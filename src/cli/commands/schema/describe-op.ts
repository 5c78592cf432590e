import type { Palette } from '../../../base/palette.ts';
import { commentLines } from '../../../schema/describe.ts';
import type { NamedAttr, Op } from '../../../sim/runtime/ops/op.ts';

export function describeOp(name: string, op: Op, palette: Palette): string {
  const member = (role: string, memberName: string, type: string) => `  ${role} ${palette.name(memberName)}: ${type}`;
  // Attrs that start with an underscore are internal, and no caller needs to set them.
  const attrs = op.attrs.filter((attr) => !attr.name.startsWith('_'));
  const lines = [
    ...commentLines(`${op.summary}.${op.runs === 'tpu' ? ' Runs on a TPU device only.' : ''}`, '', palette),
    `op ${palette.strong(name)} {`,
    ...op.inputs.map((arg) => member('input', arg.name, arg.type)),
    ...op.outputs.map((arg) => member('output', arg.name, arg.type)),
    ...attrs.flatMap((attr) => [
      ...commentLines(attr.allowed && `One of ${attr.allowed.map((dtype) => dtype.name).join(', ')}.`, '  ', palette),
      member('attr', attr.name, typeAndDefault(attr)),
    ]),
    '}',
  ];
  return `${lines.join('\n')}\n`;
}

function typeAndDefault({ type, fallback }: NamedAttr): string {
  return fallback ? `${type} = ${fallback.text}` : type;
}
