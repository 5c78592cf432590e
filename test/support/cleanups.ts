/** Run after each test file. Files share their modules, so an `afterAll` in a helper would serve only the first. */
export const cleanups = new Set();
