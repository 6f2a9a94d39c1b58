import fc from "fast-check";
import { connect } from "toolnexus-gen";
import { describe, expect, it } from "vitest";
import { mutantsOf } from "../../support/mutants.js";
import { desk, envelope, http, rpc, saying, sayingOld, socketTo, V1 } from "./support.js";

const head = (framing) => `POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n${framing}\r\n\r\n`;
const withData = (json) =>
  JSON.stringify(envelope("SendMessage", saying("", { parts: [{ text: "hi" }, { data: "@" }] }))).replace(
    '"@"',
    () => json,
  );

describe("limits", () => {
  it("takes a file of 10 MB, and gives it back whole", async () => {
    const { url } = await desk();
    const bytes = Buffer.alloc(10_000_000, "0123456");
    const { files } = await (await connect(url)).echo("mirror", { files: [{ name: "big.bin", bytes }] });
    expect(bytes.equals(files[0].bytes)).toBe(true);
  });

  it("refuses a body that announces too much before it is sent", async () => {
    const { socket, received } = await socketTo((await desk()).url);
    socket.write(head("Content-Length: 999999999999"));
    await expect.poll(received).toMatch(/^HTTP\/1.1 413.*32 MiB/s);
  });

  it("refuses a body without end, and hangs up on its sender", async () => {
    const { url } = await desk({ maxBodyBytes: 1000 });
    const { socket, received, closed } = await socketTo(url);
    socket.write(head("Transfer-Encoding: chunked"));
    const flood = setInterval(() => socket.write(`400\r\n${" ".repeat(1024)}\r\n`), 2);
    await closed.finally(() => clearInterval(flood));
    expect(received()).toMatch(/^HTTP\/1.1 413/);
    expect((await http(`${url}/mcp`, { body: " ".repeat(2000) })).status).toBe(413);
  });

  it("refuses deep nesting and millions of objects, and is not misled by brackets in strings", async () => {
    const { url } = await desk();
    const sending = (json) => http(url, { body: withData(json), headers: V1 });
    expect((await sending("[".repeat(1e6) + "]".repeat(1e6))).json.error.message).toMatch(/nested more than 256/);
    expect((await sending(`[${"{},".repeat(2e6)}1]`)).status).toBe(413);
    expect((await sending("[".repeat(200) + "]".repeat(200))).json.result).toBeDefined();
    expect((await sending(JSON.stringify(["\\", `"${"[".repeat(999)}`]))).json.result).toBeDefined();
  });

  it("bounds what many uploads hold together, and goes on serving small requests", async () => {
    const { url } = await desk({ maxBodyBytes: 100_000 });
    const uploads = await Promise.all(Array.from({ length: 12 }, () => socketTo(url)));
    for (const { socket } of uploads) socket.write(head("Content-Length: 100000") + " ".repeat(99_000));
    await expect
      .poll(() => uploads.filter(({ received }) => received().startsWith("HTTP/1.1 429")).length)
      .toBeGreaterThanOrEqual(4);
    expect((await rpc(url, "SendMessage", saying("hi"))).result).toBeDefined();
    for (const { socket } of uploads) socket.destroy();
    await expect.poll(async () => (await rpc(url, "SendMessage", saying("x".repeat(90_000)))).error).toBeUndefined();
  });

  it.each([
    ["its head", "POST / HTTP/1.1\r\nX-Slow: "],
    ["its body", head("Content-Length: 100000")],
  ])("hangs up on a caller that drips %s", async (_, start) => {
    const { url, errors } = await desk({ requestTimeout: 200 });
    const { socket, received, closed } = await socketTo(url);
    socket.write(start);
    const drip = setInterval(() => socket.write(" "), 20);
    await closed.finally(() => clearInterval(drip));
    expect(received()).toMatch(/^(HTTP\/1.1 408|$)/);
    expect(errors).toEqual([]);
  });

  it("does not count a task's own time against requestTimeout", async () => {
    const { url, held } = await desk({ requestTimeout: 200 });
    const waiting = rpc(url, "SendMessage", saying("hold"));
    const silent = await socketTo(url);
    silent.socket.write("GET");
    await silent.closed;
    held.open();
    expect((await waiting).result.task.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it("answers a flood past the queue with 429 and Retry-After, and loses no accepted task", async () => {
    const { url, held } = await desk({ a2a: { concurrency: 2, maxQueued: 3 } });
    const send = () =>
      http(url, { json: envelope("SendMessage", saying("hold", {}, { returnImmediately: true })), headers: V1 });
    const replies = await Promise.all(Array.from({ length: 50 }, send));
    expect(replies.filter(({ status }) => status === 200)).toHaveLength(5);
    expect(replies.filter(({ status, headers }) => status === 429 && headers["retry-after"] === "1")).toHaveLength(45);
    held.open();
    await expect.poll(async () => (await http(`${url}/tasks?status=completed`)).json.totalSize).toBe(5);
  });
});

describe("fuzzing", () => {
  const seed = 20240607;
  const file = { kind: "file", file: { bytes: "AA==", name: "a", mimeType: "a/b" }, metadata: {} };
  const configuration = { blocking: true, historyLength: 1, acceptedOutputModes: ["text"] };
  const valid = [
    envelope(
      "SendMessage",
      saying(
        "",
        {
          contextId: "c",
          taskId: "",
          referenceTaskIds: [],
          extensions: [],
          parts: [{ text: "mirror" }, { data: { a: 1 } }, { raw: "AA==", mediaType: "a/b" }],
        },
        configuration,
      ),
    ),
    envelope("message/stream", sayingOld("", { parts: [{ kind: "text", text: "mirror" }, file] }, configuration)),
    envelope("SendStreamingMessage", saying("", { parts: [{ data: { items: 1 } }], metadata: { skillId: "quote" } })),
    envelope("ListTasks", {
      contextId: "c",
      status: "working",
      pageSize: 1,
      pageToken: "",
      statusTimestampAfter: "2020-01-01T00:00:00Z",
    }),
    envelope("GetTask", { id: "t", historyLength: 1 }),
  ];

  it("answers any changed request with a result or the protocol's own error", async () => {
    const { url, errors, runs } = await desk();
    let count = 0;
    const property = fc.asyncProperty(mutantsOf(valid), fc.constantFrom(V1, {}), async (request, headers) => {
      const body = JSON.stringify(request).replace(/"messageId":"[\w-]{36}"/, `"messageId":"m${count++}"`);
      const reply = await http(url, { body, headers });
      expect(reply.status).toBe(200);
      expect(reply.body).toMatch(/^(event: error\n)?(data: )?\{"jsonrpc":"2.0"/);
      expect(reply.body).not.toContain('"code":-32603');
    });
    await fc.assert(property, { seed, numRuns: 800 });
    expect(runs.length).toBeGreaterThan(20);
    expect([errors, {}.polluted]).toEqual([[], undefined]);
  });

  it("never fails on odd paths, headers and bytes", async () => {
    const { url, errors } = await desk({ trustProxy: true, cors: ["https://app.example"], health: true });
    const word = fc.stringMatching(/^[!-~]{0,12}$/);
    const path = fc.tuple(
      fc.constantFrom(
        "/",
        "/tasks/",
        "/tasks?status=",
        "/tasks?pageToken=",
        "/mcp?",
        "/message:send?",
        "/.well-known/agent.json?",
      ),
      word,
    );
    const names = [
      "host",
      "origin",
      "a2a-version",
      "content-type",
      "content-encoding",
      "if-none-match",
      "x-forwarded-host",
      "x-forwarded-prefix",
      "x-forwarded-proto",
    ];
    const headers = fc.dictionary(fc.constantFrom(...names), word, { maxKeys: 2 });
    const body = fc.option(fc.uint8Array(), { nil: undefined });
    const property = fc.asyncProperty(path, headers, body, async (parts, given, bytes) => {
      expect((await http(url + parts.join(""), { headers: given, body: bytes })).status).toBeLessThan(500);
    });
    await fc.assert(property, { seed, numRuns: 400 });
    expect(errors).toEqual([]);
  });
});
