import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import tsconfig from "./tsconfig.json" with { type: "json" };

// Tests import the package by its name, and get the source.
const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [file]]) => ({
  find: new RegExp(`^${name.replace("*", "(.+)")}$`),
  replacement: fileURLToPath(new URL(file, import.meta.url)).replace("*", "$1"),
}));

// Suites that start many processes, run the compiler or wait out real timers. `npm test` leaves them to `test:slow`.
const SLOW = "test/**/*.slow.test.ts";

export default defineConfig({
  resolve: { alias },
  test: {
    projects: [
      { extends: true, test: { name: "quick", include: ["test/**/*.test.ts"], exclude: [SLOW, "**/node_modules/**"] } },
      { extends: true, test: { name: "slow", include: [SLOW] } },
      { extends: true, test: { name: "console", include: ["test/console/*.browser.ts"] } },
    ],
    // The default leaves one core free, which on two is half. Tests mostly wait for their peers.
    maxWorkers: "100%",
    testTimeout: 60_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    unstubEnvs: true,
    restoreMocks: true,
    env: {
      OPENAI_AGENTS_DISABLE_TRACING: "1",
      DO_NOT_TRACK: "1",
      TOOLNEXUS_HOME: fileURLToPath(new URL("node_modules/.cache/home", import.meta.url)),
    },
  },
});
