// The console's tests need Chromium and Redis, and run apart from the rest: `npm run test:console`.
import { defineConfig } from "vitest/config";
import base from "../../vitest.config.js";

export default defineConfig({ ...base, test: { ...base.test, include: ["test/console/*.browser.ts"] } });
