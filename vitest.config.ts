import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Most tests start the real binary, often several copies, so they get more time than the default.
export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'core',
          // Threads start sooner than processes, and one more than there are cores fills the time that tests spend waiting.
          pool: 'threads',
          // Loading the source again for each file would take a sixth of the run.
          isolate: false,
          setupFiles: ['test/support/setup.ts'],
          maxWorkers: availableParallelism() + 1,
          include: ['test/**/*.test.ts'],
          exclude: ['test/interop/**'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'interop',
          setupFiles: ['test/support/setup.ts'],
          include: ['test/interop/**/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
