#!/usr/bin/env node
// Each command is one CommonJS bundle: Node starts that faster than an ES module, and parses no other command.
const commands = require('../dist/commands.json');

const name = process.argv[2];
require(`../dist/${commands.includes(name) ? name : 'all'}.cjs`);
