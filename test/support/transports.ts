import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { afterEach, beforeEach, describe } from "vitest";

const before = getGlobalDispatcher();

/** With no dispatcher, a test file's few requests are all among a process's first, and go through `node:http`. */
export function removeDispatcher() {
  Reflect.set(globalThis, Symbol.for("undici.globalDispatcher.1"), undefined);
}

const TRANSPORTS = [
  ["node:http", {}, removeDispatcher],
  ["undici", {}, () => setGlobalDispatcher(new Agent())],
  ["fetch", { fetch }, () => {}],
];

/** Describes `tests` once for each way that a request can leave. They are given the client options for it, and its name. */
export function overEachTransport(tests) {
  describe.each(TRANSPORTS)("over %s", (name, options, select) => {
    beforeEach(() => {
      select();
    });
    afterEach(() => setGlobalDispatcher(before));
    tests(options, name);
  });
}
