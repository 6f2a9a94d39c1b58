import { EventEmitter, once } from "node:events";
import { defineTool } from "toolnexus-gen";
import { describe, expect, it } from "vitest";
import { shop } from "./support.js";

const unchecked = { code: { typeCheck: false } };

describe("a script is stopped, with the event loop free, where it", () => {
  it.each([
    ["loops for ever", "while (true) {}", "cpuTime"],
    ["loops for ever, and catches", "for (;;) try { while (true) {} } catch {}", "cpuTime"],
    ["awaits for ever", "while (true) await 0", "cpuTime"],
    ["loops for ever after it has returned", "(async () => { while (true) await 0; })(); return 1", "cpuTime"],
    ["backtracks in a regular expression", "/(a+)+$/.test('a'.repeat(64) + '!')", "cpuTime"],
    ["is in a slow indexOf", "'a'.repeat(8e6).indexOf('a'.repeat(4e6) + 'b')", "cpuTime"],
    ["throws what never finishes showing", "throw { toJSON() { while (true) {} } }", "cpuTime"],
  ])("%s", async (_, code, limit) => {
    const { toolkit } = await shop(unchecked);
    let ticks = 0;
    const timer = setInterval(() => ticks++, 1);
    const result = await toolkit.runCode(code, { cpuTime: 300 }).finally(() => clearInterval(timer));
    expect(result).toMatchObject({ isError: true, output: expect.stringContaining(`(${limit})`) });
    expect(ticks).toBeGreaterThan(3);
    expect((await toolkit.runCode("return 1")).data).toBe(1);
  });

  it.each([
    ["keeps 300 MB", "const kept = []; for (let i = 0; i < 300; i++) kept.push(new Uint8Array(1e6))", /maxMemory/],
    ["keeps small objects", "const kept = []; try { for (;;) kept.push({ a: [1] }); } catch {}", /maxMemory/],
    ["recurses for ever", "const f = () => f() + 1; f()", /stack/i],
    ["parses deeply nested JSON", "JSON.parse('['.repeat(1e6))", /stack/i],
    ["returns deeply nested JSON", "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return a", /stack/i],
    ["is deeply nested itself", `return ${"[".repeat(1e5)}${"]".repeat(1e5)}`, /stack/i],
    ["calls for ever", "for (;;) try { await tools.add({ a: 1, b: 1 }); } catch {}", /maxCalls.*980 calls between/s],
    ["calls for ever, without waiting", "for (;;) tools.add({ a: 1, b: 1 })", /maxCalls.*made no call/s],
    ["returns too much", "return 'a'.repeat(9 << 20)", /maxOutput/],
    ["is too long", "1;".repeat(1e6), /longer than the limit/],
  ])("%s", async (_, code, said) => {
    const { toolkit } = await shop(unchecked);
    expect(await toolkit.runCode(code)).toMatchObject({ isError: true, output: expect.stringMatching(said) });
  });
});

it("a script has no network, files, environment or modules, and leaves nothing for the next", async () => {
  const { toolkit } = await shop(unchecked);
  const { data } = await toolkit.runCode(`globalThis.left = 1; Array.prototype.map = null;
    const global = Function("return this")();
    return [typeof global.process, typeof require, typeof fetch, typeof WebAssembly, await import("node:fs").catch(() => "no")];`);
  expect(data).toEqual(["undefined", "undefined", "undefined", "undefined", "no"]);
  const next = await toolkit.runCode("return [typeof left, [1].map(String), new Date(0).getHours()]");
  expect(next.data).toEqual(["undefined", ["1"], 0]);
});

it("scripts that follow each other, or overlap, each start afresh", async () => {
  const { toolkit } = await shop(unchecked);
  const code = (n) => `const before = globalThis.mark; globalThis.mark = ${n};
    const list = Array.from({ length: ${n % 3 ? 5 : 50_000} }, (_, i) => [i, true, null]);
    const { data } = await tools.echo({ last: list.at(-1)[1] });
    if (${n} % 7 === 0) throw new Error("seven");
    return [before ?? null, mark, data.last];`;
  for (let round = 0; round < 40; round += 4) {
    const numbers = [0, 1, 2, 3].slice(0, round % 8 ? 1 : 4).map((i) => round + i);
    const results = await Promise.all(numbers.map((n) => toolkit.runCode(code(n))));
    expect(results.map(({ data }) => data)).toEqual(numbers.map((n) => (n % 7 ? [null, n, true] : undefined)));
  }
});

it("waiting for a tool is not computing", async () => {
  const { toolkit } = await shop(unchecked);
  expect((await toolkit.runCode("return (await tools.wait({ ms: 1500 })).data.ms", { cpuTime: 1000 })).data).toBe(1500);
});

it("bounds the log, the record and the calls at once", async () => {
  let [running, most] = [0, 0];
  async function run() {
    most = Math.max(most, ++running);
    await new Promise((done) => setTimeout(done, 2));
    running--;
    return "x".repeat(100);
  }
  const { toolkit } = await shop({ ...unchecked, extraTools: [defineTool({ name: "page", description: "", run })] });
  const code = "return (await Promise.all(Array.from({ length: 40 }, () => tools.page()))).length";
  expect((await toolkit.runCode(code, { concurrency: 3 })).data).toBe(40);
  expect(most).toBe(3);
  const full = await toolkit.runCode(code, { concurrency: 1, maxRecord: 250 });
  expect(full.output).toContain("(maxRecord)");
  expect(full.metadata.calls.map(({ status }) => status)).toEqual(["done", "done", "done"]);
  const { output } = await toolkit.runCode("for (let i = 0; i < 1e5; i++) console.log(i); return 1");
  expect(output.length).toBeLessThan(17_000);
  expect(output).toContain("is left out");
});

it("a signal, or the toolkit's end, stops a script, and its open call is reported as unknown", async () => {
  const { toolkit, ran } = await shop(unchecked);
  const busy = await toolkit.runCode("while (true) {}", { signal: AbortSignal.timeout(200), cpuTime: Infinity });
  expect(busy.metadata).toMatchObject({ code: "aborted", outcome: "not-sent" });
  const waiting = toolkit.runCode("await tools.wait({ ms: 2000 }); await tools.echo({})");
  await expect.poll(() => ran).toHaveLength(1);
  await toolkit.close();
  expect((await waiting).metadata).toMatchObject({
    code: "closed",
    outcome: "unknown",
    calls: [{ status: "unknown" }],
  });
});

it("scripts whose thread is ended for another's sake go on, and repeat no call", async () => {
  const gate = new EventEmitter();
  const opened = once(gate, "open");
  const hold = defineTool({ name: "hold", description: "", run: async () => void (await opened) });
  const { toolkit, ran } = await shop({ ...unchecked, extraTools: [hold] });
  const code = "const n = Math.random(); await tools.echo({ n }); console.log('once'); await tools.hold(); return n";
  const held = Array.from({ length: 30 }, () => toolkit.runCode(code));
  await expect.poll(() => ran).toHaveLength(30);
  const stuck = () => toolkit.runCode("'a'.repeat(8e6).indexOf('a'.repeat(4e6) + 'b')", { cpuTime: 50 });
  await Promise.all([stuck(), stuck()]);
  gate.emit("open");
  const results = await Promise.all(held);
  expect(results.map(({ data }) => data).sort()).toEqual(ran.map(([, { n }]) => n).sort());
  expect(new Set(ran.map(([, { n }]) => n)).size).toBe(30);
  for (const { output } of results) expect(output.match(/once/g)).toHaveLength(1);
});
