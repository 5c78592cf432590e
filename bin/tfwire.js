#!/usr/bin/env node
// CommonJS, by the package.json beside this file: Node starts that faster than an ES module.
require('../dist/launch.cjs').launch(process.argv.slice(2));
