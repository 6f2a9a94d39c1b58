import fc from "fast-check";
import { expect, test } from "vitest";
import { mutantsOf } from "../../support/mutants.js";
import { desk, envelope, http, rpc, saying, V1 } from "./support.js";

const seed = 20270102;

test("a changed request about push configs gets a result or the protocol's error, and stores only what can be sent", async () => {
  const { url, errors } = await desk({ a2a: { push: { allowPrivate: true } } });
  // The task never changes again, so nothing is sent to its webhooks.
  const { id: taskId } = (await rpc(url, "SendMessage", saying("ask"))).result.task;
  const config = { id: "c", url: "http://127.0.0.1:1/hook", token: "t" };
  const valid = [
    envelope("CreateTaskPushNotificationConfig", {
      taskId,
      ...config,
      authentication: { scheme: "Bearer", credentials: "s" },
    }),
    envelope("tasks/pushNotificationConfig/set", {
      taskId,
      pushNotificationConfig: { ...config, authentication: { schemes: ["Bearer"], credentials: "s" } },
    }),
    envelope("GetTaskPushNotificationConfig", { taskId, id: "c" }),
    envelope("tasks/pushNotificationConfig/get", { id: taskId, pushNotificationConfigId: "c" }),
    envelope("tasks/pushNotificationConfig/delete", { id: taskId, pushNotificationConfigId: "c" }),
  ];
  const badHeaders = fc.constantFrom("a\r\nb: c", "é", " a", "a\0");
  let stored = 0;
  const property = fc.asyncProperty(mutantsOf(valid, badHeaders), fc.constantFrom(V1, {}), async (json, headers) => {
    const { status, body } = await http(url, { json, headers });
    expect([status, body.includes('"code":-32603')]).toEqual([200, false]);
    const { configs } = (await rpc(url, "ListTaskPushNotificationConfigs", { taskId })).result;
    for (const { id, url: target, token = "", authentication: { scheme = "", credentials = "" } = {} } of configs) {
      expect(target).toBe(config.url);
      expect(token + scheme + credentials).toMatch(/^[ -~]*$/);
      expect((await rpc(url, "DeleteTaskPushNotificationConfig", { taskId, id })).result).toEqual({});
      stored++;
    }
  });
  await fc.assert(property, { seed, numRuns: 150 });
  expect(stored).toBeGreaterThan(5);
  expect(errors).toEqual([]);
});

test("a changed MCP message is never the server's own failure", async () => {
  const { url, errors } = await desk({ a2a: false });
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    progressToken: 1,
  };
  const call = { name: "whoami", arguments: {} };
  const clientInfo = { name: "test", version: "1" };
  const valid = [
    envelope("initialize", { protocolVersion: "2025-11-25", capabilities: { elicitation: {} }, clientInfo }),
    envelope("tools/call", call),
    envelope("tools/call", { ...call, _meta }),
    envelope("tools/list", { _meta }),
    [envelope("tools/call", call), { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 7 } }],
  ];
  const modern = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "whoami" };
  let answered = 0;
  const property = fc.asyncProperty(mutantsOf(valid), fc.constantFrom(modern, {}), async (json, given) => {
    const headers = { accept: "application/json, text/event-stream", ...given };
    const { status, body } = await http(`${url}/mcp`, { json, headers });
    expect(status).toBeLessThan(500);
    if (body.includes("nobody")) answered++;
  });
  await fc.assert(property, { seed, numRuns: 300 });
  expect(answered).toBeGreaterThan(5);
  expect(errors).toEqual([]);
});
