export { parseStream } from './parse-message.ts';
