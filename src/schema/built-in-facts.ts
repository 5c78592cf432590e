export { builtInDescriptor as builtInFacts } from './built-in.ts';
