export { parseShapes } from '../../tensor/core/spec.ts';
