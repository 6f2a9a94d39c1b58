import fc from "fast-check";
import { expect, it } from "vitest";
import { as, post, shop, uiChat } from "./support.js";

// `String()` throws for an object whose `toString` is no function.
const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom({ toString: 0 }, null, "", "\ud800", "\0", []));
/** Mostly what the protocol has in this place, so that a case gets past the first checks. */
const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 9 }, junk);
const oneOf = (...values) => mostly(fc.constantFrom(...values));
const object = (fields) => mostly(fc.record(fields));
const list = (item) => mostly(fc.array(item, { minLength: 1, maxLength: 2 }));
const text = mostly(fc.string({ unit: "binary" }));
const url = oneOf("data:image/png;base64,AAAA", "data:;base64,", "data:,x", "https://files.example/a.pdf", "http://");
const mediaType = oneOf("image/png", "text/plain", "application/pdf");

const uiRequest = (chat, reply) =>
  object({
    id: oneOf(chat),
    trigger: oneOf("submit-message", "regenerate-message"),
    messages: list(
      object({
        id: oneOf("m1", "m2", reply),
        role: oneOf("user", "user", "assistant"),
        parts: list(
          object({
            type: oneOf("text", "text", "file", "data-x"),
            text,
            url,
            mediaType,
            filename: text,
            data: junk,
            state: fc.constantFrom("done", "done", "approval-responded"),
            approval: object({ id: fc.oneof(text, junk), approved: oneOf(true), reason: text }),
          }),
        ),
      }),
    ),
  });

const agUiRequest = (chat, reply) =>
  object({
    threadId: oneOf(chat),
    runId: oneOf("run"),
    forwardedProps: object({ regenerate: fc.boolean() }),
    resume: fc.option(list(object({ interruptId: text, status: oneOf("resolved"), payload: junk })), { freq: 2 }),
    messages: list(
      object({
        id: oneOf("m1", "m2", `${reply}:turn-1`),
        role: oneOf("user", "user", "assistant", "tool"),
        toolCallId: text,
        toolCalls: list(object({ id: text, function: junk })),
        content: fc.oneof(
          text,
          list(
            object({
              type: oneOf("text", "image"),
              text,
              metadata: object({ filename: text }),
              source: object({ type: oneOf("data", "url"), value: fc.oneof(url, oneOf("AAAA")), mimeType: mediaType }),
            }),
          ),
        ),
      }),
    ),
  });

it.each([
  ["/chat", uiRequest, /data: \[DONE\]\n\n$/],
  ["/ag-ui", agUiRequest, /"RUN_FINISHED".*\n\n$/],
])("any JSON at %s is answered in full, or refused with a reason", async (path, request, end) => {
  const { serve } = await shop({ script: ["Fine."] });
  const server = await serve();
  const chat = uiChat(server);
  await chat.sendMessage({ text: "one" });
  const statuses = new Set();
  const property = fc.asyncProperty(request(chat.id, chat.lastMessage.id), async (body) => {
    const response = await post(server, path, body);
    const answer = await response.text();
    statuses.add(response.status);
    expect([200, 400], answer).toContain(response.status);
    if (response.ok) expect(answer).not.toMatch(/"type":"(error|RUN_ERROR)"/);
    expect(answer).toMatch(response.ok ? end : /"message":"[^"]/);
  });
  await fc.assert(property, { seed: 1, numRuns: 150, endOnFailure: true });
  expect([...statuses].sort()).toEqual([200, 400]);
  expect((await fetch(`${server.url}/chat/${chat.id}/messages`, { headers: as("ann") })).status).toBe(200);
});

it("refuses a long data: URL that has no bytes, and data that is nested too deep", async () => {
  const server = await (await shop()).serve();
  const send = (part) => post(server, "/chat", { id: "chat-1", message: { id: "m1", role: "user", parts: [part] } });
  expect((await send({ type: "file", url: `data:${"a".repeat(8_000_000)}` })).status).toBe(400);
  expect((await send({ type: "data-x", data: JSON.parse("[".repeat(2000) + "]".repeat(2000)) })).status).toBe(400);
});
