import { defineConfig } from 'vitest/config';

const project = (name, include, more) => ({
  test: { name, include, setupFiles: ['test/support/isolate.ts'], testTimeout: 60_000, hookTimeout: 600_000, ...more },
});

export default defineConfig({
  test: {
    globalSetup: ['test/support/compile.ts'],
    // Most of a test's time goes on waiting for other processes.
    maxWorkers: 4,
    projects: [
      project('main', ['test/{unit,e2e}/**/*.test.ts']),
      project('ecosystems', ['test/ecosystems/**/*.test.ts'], { testTimeout: 300_000 }),
      project('nights', ['test/nights/**/*.test.ts']),
      project('safety', ['test/safety/**/*.test.ts']),
      project('shell', ['test/shell/**/*.test.ts']),
      project('web', ['test/web/**/*.test.ts'], { testTimeout: 120_000 }),
      project('promises', ['test/promises/**/*.test.ts'], { globalSetup: ['test/promises/build-releases.ts'] }),
      project('soak', ['test/soak/**/*.test.ts'], { testTimeout: 3_600_000 }),
      project('install', ['test/install/**/*.test.ts'], { testTimeout: 600_000 }),
      project('workflow', ['test/workflow/**/*.test.ts'], { testTimeout: 300_000 }),
      project('bench', ['bench/context/night.js'], { testTimeout: 1_800_000 }),
      project('agents', ['test/agents/**/*.test.ts'], { testTimeout: 300_000 }),
    ],
  },
});
