export { capture, Out, spell } from '../../common/out.ts';
