// The source loads some libraries with `require`, which the bundles have and an ES module does not.
import { createRequire } from 'node:module';

globalThis.require = createRequire(import.meta.url);
