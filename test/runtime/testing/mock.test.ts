import { once } from "node:events";
import { ConnectionError, connect } from "toolnexus-gen";
import { mock, serveMock } from "toolnexus-gen/testing";
import { describe, expect, test, vi } from "vitest";
import { collect, rejection } from "../../support/http.js";
import { desk, PLACES } from "./support.js";

const file = { name: "a.png", mediaType: "image/png", bytes: new Uint8Array([1, 2]) };

describe.each(Object.keys(PLACES))("%s", (place) => {
  describe.each(["a2a", "mcp"])("%s", (protocol) => {
    const start = (...rest) => PLACES[place](desk(protocol), ...rest);

    test("a handler answers with data or text, and calls are recorded", async () => {
      const { client, calls } = await start({ refund: ({ amount }) => ({ id: `r${amount}` }), chat: () => "hello" });
      expect((await client.refund({ amount: 5, note: undefined })).data).toEqual({ id: "r5" });
      expect((await client.chat({ task: "hi" })).text).toBe("hello");
      expect(calls).toStrictEqual([
        { method: "refund", input: { amount: 5 } },
        { method: "chat", input: { task: "hi" } },
      ]);
    });

    test("an operation with no handler gives a sample", async () => {
      const { client } = await start();
      expect((await client.refund({ amount: 5 })).data.id).toMatch(/^[\da-f-]{36}$/);
      expect((await client.chat({ task: "hi" })).text).toBe("A sample reply from chat.");
    });

    test("an input that does not fit reaches no handler", async () => {
      const refund = vi.fn();
      const { client, calls } = await start({ refund });
      await expect(client.refund({ amount: 0 })).rejects.toThrow(/amount/);
      expect([refund.mock.calls, calls]).toEqual([[], []]);
    });

    test("an output that does not fit is an error", async () => {
      const { client } = await start({ refund: () => ({ id: 7 }) });
      await expect(client.refund({ amount: 5 })).rejects.toThrow(/output|result/);
    });

    test("a failure can be returned or thrown", async () => {
      const { client } = await start({
        refund: (_, call) => call.fail("No such order"),
        chat: () => Promise.reject(new Error("Out of order")),
      });
      const failure = (text) => ({ name: "OperationError", code: "failed", outcome: "answered", reply: { text } });
      expect(await rejection(client.refund({ amount: 5 }))).toMatchObject(failure("No such order"));
      expect(await rejection(client.chat({ task: "" }))).toMatchObject(failure("Out of order"));
    });

    test("a question goes to respond() or waitFor, and the handler gets its input and state again", async () => {
      const schema = { type: "object", properties: { why: { type: "string" } }, required: ["why"] };
      const refund = ({ amount }, { ask, resumed }) =>
        resumed ? { id: `${amount} ${resumed.state} ${resumed.answer.why}` } : ask("Why?", { schema, state: "kept" });
      const { client, calls } = await start({ refund });
      const error = await rejection(client.refund({ amount: 5 }));
      expect(error).toMatchObject({ code: "input-required", pending: { prompt: "Why?", schema } });
      expect((await error.respond({ why: "late" })).data).toEqual({ id: "5 kept late" });
      expect(calls[1]).toEqual({ method: "refund", input: { amount: 5 }, answer: { why: "late" } });

      const waiting = await start({ refund }, { waitFor: () => ({ why: "lost" }) });
      expect((await waiting.client.refund({ amount: 6 })).data).toEqual({ id: "6 kept lost" });
    });

    test("a stream has the progress, and the reply its files", async () => {
      const { client } = await start({
        chat(_, call) {
          call.progress("Thinking");
          return call.reply({ text: "Done", files: [file] });
        },
      });
      const events = await collect(client.chat.stream({ task: "hi" }));
      expect(events.map((event) => event.message ?? event.text)).toContain("Thinking");
      expect(events.at(-1).reply).toMatchObject({
        text: "Done",
        files: [{ mediaType: "image/png", bytes: file.bytes }],
      });
    });

    test("giving up fires the handler's signal", async () => {
      const controller = new AbortController();
      let stopped;
      const { client } = await start({
        chat(_, { signal, progress }) {
          stopped = once(signal, "abort");
          progress("Started");
          return stopped;
        },
      });
      const reading = async () => {
        for await (const event of client.chat.stream({ task: "hi" }, { signal: controller.signal })) {
          if ((event.message ?? event.text) === "Started") controller.abort();
        }
      };
      await expect(reading()).rejects.toMatchObject({ code: "aborted" });
      await stopped;
    });
  });

  describe("an agent", () => {
    const start = (...rest) => PLACES[place](desk("a2a"), ...rest);

    test("streams what is written, and sees files and the conversation", async () => {
      const { client, calls } = await start({
        chat({ task }, { write, files, contextId }) {
          for (const chunk of [task, " ", files[0].name, " ", contextId]) write(chunk);
        },
      });
      const events = await collect(client.chat.stream("hi", { files: [file], contextId: "c1" }));
      const texts = events.filter(({ type }) => type === "text").map(({ text }) => text);
      expect(texts.join("")).toBe("hi a.png c1");
      expect(events.at(-1).reply).toMatchObject({ text: "hi a.png c1", contextId: "c1" });
      expect(calls[0].files).toEqual([file]);
    });

    test("has task handles", async () => {
      let finish;
      const gate = new Promise((resolve) => {
        finish = resolve;
      });
      const { client } = await start({ chat: ({ task }, { signal }) => (task === "a" ? gate : once(signal, "abort")) });
      const [a, b] = [await client.chat.submit("a"), await client.chat.submit("b")];
      expect((await a.status()).state).toMatch(/submitted|working/);
      const result = a.result();
      finish("done");
      expect((await result).text).toBe("done");
      expect((await client.chat.task(a.id).result()).text).toBe("done");
      expect((await b.cancel()).state).toBe("canceled");
      await expect(b.result()).rejects.toMatchObject({ code: "canceled" });
      await expect(client.chat.task("none").status()).rejects.toMatchObject({ code: "rpc", rpcCode: -32001 });
    });

    test("answers text that names no skill", async () => {
      const { client } = await start({ $send: ({ task }) => task.toUpperCase() });
      expect((await client.$send("hi")).text).toBe("HI");
    });

    test("with one skill still sends $send to its own handler", async () => {
      const contract = { ...desk("a2a"), operations: desk("a2a").operations.slice(0, 1) };
      const { client } = await PLACES[place](contract, { $send: () => "own" });
      expect((await client.$send("hi")).text).toBe("own");
    });
  });
});

test.each(["a2a", "mcp"])("in process, an error that a handler throws is kept (%s)", async (protocol) => {
  const [ours, other] = [new ConnectionError("unreachable", "Down"), new Error("Assertion")];
  await using client = mock(desk(protocol), { refund: () => Promise.reject(ours), chat: () => Promise.reject(other) });
  expect(await rejection(client.refund({ amount: 1 }))).toBe(ours);
  expect((await rejection(client.chat({ task: "" }))).cause).toBe(other);
});

test.each(["a2a", "mcp"])("a served mock describes itself as its contract does (%s)", async (protocol) => {
  await using server = await serveMock(desk(protocol));
  await using client = await connect(server.url);
  const essentials = ({ operations }) => operations.map(({ name, input, output }) => ({ name, input, output }));
  expect(essentials(client.$contract)).toEqual(essentials(desk(protocol)));
});

test("mistakes are named at once", async () => {
  expect(() => mock(desk("mcp"), { refnud: () => "" })).toThrow('no method "refnud". Did you mean "refund"?');
  expect(() => mock(desk("mcp"), { chat: "hi" })).toThrow("must be a function");
  expect(() => mock(mock(desk("mcp")))).toThrow("needs a contract");
  await expect(serveMock(desk("mcp"), {}, { prot: 1 })).rejects.toThrow('Did you mean "port"?');
});

test("a schema with no sample asks for a handler", async () => {
  const client = mock({ name: "x", protocol: "mcp", operations: [{ name: "a", method: "a", output: false }] });
  await expect(client.a()).rejects.toThrow("Give the mock a handler");
});
