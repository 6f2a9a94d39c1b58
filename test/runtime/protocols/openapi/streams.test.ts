import { once } from "node:events";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { collect, rejection } from "../../../support/http.js";
import { overEachTransport } from "../../../support/transports.js";
import { endpoint, holding } from "./support.js";

const tick = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const whole = { type: "object", properties: { all: { type: "string" } }, required: ["all"] };
const flag = (name) => ({ parameters: [{ name, in: "query", schema: { type: "boolean" } }] });
const giving = (content) => ({ responses: { 200: { content } } });
const sending = (type, body) => (_, response) => response.writeHead(200, { "content-type": type }).end(body);
const itemsOf = async (events) => (await collect(events)).filter(({ type }) => type === "item");
const dataOf = async (events) => (await itemsOf(events)).map(({ data }) => data);

test.each([
  ["text/event-stream", ': hello\n\ndata: {"n":1,"s":"é}"}\r\n\r\ndata: {"n":\ndata: 2}\n\ndata: [DONE]'],
  ["application/x-ndjson", '{"n":1,"s":"é}"}\r\n\n{"n":2}'],
  ["application/jsonl", '{"n":1,"s":"é}"}\n{"n":2}\n'],
  ["application/json-seq", '\x1e{"n":1,"s":"é}"}\n\x1e{\n"n":2}\n'],
  ["application/json", '{"n":1,"s":"é}"}{\n "n":2\n}'],
])("%s gives items, however it is cut", async (type, body) => {
  const bytes = Array.from(Buffer.from(body), (byte) => Uint8Array.of(byte));
  const fetch = async () => new Response(Readable.toWeb(Readable.from(bytes)), { headers: { "content-type": type } });
  const { op } = await endpoint("/x", giving({ [type]: { schema: tick } }), undefined, { fetch, onMismatch() {} });
  const items = [{ n: 1, s: "é}" }, { n: 2 }];
  expect(await dataOf(op.stream())).toEqual(items);
  expect((await op()).data).toEqual(items);
});

test("an operation that may stream asks for what the call wants, and reads what came", async () => {
  const content = { "application/json": { schema: whole }, "text/event-stream": { schema: tick } };
  const answer = (request, response) =>
    request.path.includes("true") ? sending("text/event-stream", 'data: {"n":1}\n\n')(request, response) : { all: "a" };
  const { op, requests } = await endpoint("/x", { ...flag("stream"), ...giving(content) }, answer);
  expect(await op()).toMatchObject({ data: { all: "a" }, mismatches: [] });
  expect(await op({ stream: true })).toMatchObject({ data: [{ n: 1 }], mismatches: [] });
  expect(await collect(op.stream())).toMatchObject([{ type: "done", reply: { data: { all: "a" } } }]);
  expect(requests.map(({ headers }) => headers.accept.split(",")[0])).toEqual([
    "application/json",
    "text/event-stream",
    "application/json",
  ]);
});

test.each([
  ["a watch", { "application/json": { schema: whole }, "application/json;stream=watch": { schema: tick } }],
  ["JSON that stays open", { "application/json": { schema: tick } }],
])("%s gives its first value before its second, and ends when the loop is left", async (_, content) => {
  let closed;
  const { op } = await endpoint("/x", { ...flag("watch"), ...giving(content) }, (_, response) => {
    closed = once(response, "close");
    response.writeHead(200, { "content-type": "application/json" }).write('{"n":1}\n');
  });
  const events = op.stream({ watch: true });
  expect((await events.next()).value).toEqual({ type: "item", data: { n: 1 } });
  await events.return();
  await closed;
});

test("an itemSchema for whole events types their data", async () => {
  const data = { type: "string", contentMediaType: "application/json", contentSchema: tick };
  const itemSchema = { type: "object", properties: { data, event: { type: "string" } } };
  const body = 'event: tick\nid: 7\ndata: {"n":1}\n\ndata: {"n":"2"}\n\n';
  const { op } = await endpoint(
    "/x",
    giving({ "text/event-stream": { itemSchema } }),
    sending("text/event-stream", body),
    { onMismatch() {} },
  );
  expect(await collect(op.stream())).toMatchObject([
    { type: "item", data: { n: 1 }, event: "tick", id: "7" },
    { type: "item", data: { n: "2" }, mismatches: [{ path: "n" }] },
    { type: "done", reply: { mismatches: [{ path: "1.n" }] } },
  ]);
});

test("events that are declared as strings stay text", async () => {
  const { op } = await endpoint(
    "/x",
    { responses: { 200: holding({ type: "string" }, "text/event-stream") } },
    sending("text/event-stream", "data: 1\n\ndata: {\n\n"),
  );
  expect(await dataOf(op.stream())).toEqual(["1", "{"]);
});

describe("items", () => {
  const lines = (body, options) =>
    endpoint("/x", giving({ "application/jsonl": { itemSchema: tick } }), sending("application/jsonl", body), options);

  test("keep long integers, and follow onMismatch and outputSchema", async () => {
    const { op } = await lines('{"n":9007199254740993}\n', { onMismatch: "throw" });
    expect(await rejection(collect(op.stream()))).toMatchObject({ code: "invalid-output" });
    const outputSchema = z.object({ n: z.bigint() });
    expect(await dataOf(op.stream({}, { outputSchema }))).toEqual([{ n: 9007199254740993n }]);
  });

  test("that come before a cut are given, and then the call fails", async () => {
    const events = (await lines('{"n":1}\n{"n":')).op.stream();
    expect((await events.next()).value.data).toEqual({ n: 1 });
    expect(await rejection(events.next())).toMatchObject({ code: "invalid-reply" });
  });
});

overEachTransport((options) => {
  test.each([
    ["application/jsonl", "keep-alive"],
    ["application/zip", "close"],
  ])("%s is read no faster than it is taken, past the limit of a reply", async (type, connection) => {
    const piece = Buffer.from(`${JSON.stringify("x".repeat(2 ** 18 - 3))}\n`);
    const total = 280;
    let sent = 0;
    const { op } = await endpoint(
      "/x",
      giving({ [type]: {} }),
      (_, response) => {
        const pieces = function* () {
          for (; sent < total; sent++) yield piece;
        };
        response.useChunkedEncodingByDefault = connection !== "close";
        Readable.from(pieces(), { objectMode: false }).pipe(
          response.writeHead(200, { "content-type": type, connection }),
        );
      },
      options,
    );
    let size = 0;
    for await (const event of op.stream()) {
      if (size === 0) {
        await sleep(300);
        expect(sent).toBeLessThan(total / 2);
      }
      if (event.type !== "done") size += event.bytes?.length ?? event.data.length + 3;
    }
    expect(size).toBe(total * piece.length);
  });
});
