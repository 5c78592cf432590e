import { declareApi } from './build/api-types.ts';
import { bundleCommands } from './build/bundle.ts';
import { compileSchema } from './build/compile-schema.ts';

compileSchema();
await bundleCommands();
declareApi();
