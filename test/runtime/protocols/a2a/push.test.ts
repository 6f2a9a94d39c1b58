import * as v1 from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { ClientFactory as OlderFactory } from "a2a-sdk-03/client";
import express from "express";
import { connect } from "toolnexus-gen";
import { pushConfigs, pushHandler } from "toolnexus-gen/a2a";
import { expect, test, vi } from "vitest";
import { SDK_VARIANTS, sdkAgent } from "../../../support/a2a-peers.js";
import { fakeServer, listen } from "../../../support/http.js";
import { cli, project, STRICT, tsc } from "../../../support/project.js";
import { desk, http, saying, sayingOld } from "../../server/support.js";
import { eventually } from "../../tasks/support.js";

const token = "t0ken-of-the-hook";
const pushing = () => desk({ a2a: { push: { allowPrivate: ["127.0.0.1"], retryDelay: 10 } } });

async function receiver(method, options = {}) {
  const seen = [];
  const handler = pushHandler(method, { token, onNotification: (one) => void seen.push(one), ...options });
  return {
    seen,
    handler,
    url: await listen(handler),
    last: (state) => eventually(() => seen.find((one) => one.state === state) ?? Promise.reject()),
  };
}

async function useConfigs(client) {
  const hook = await receiver(client.$send);
  const task = await client.$send.submit("ask", { push: { url: hook.url, token }, metadata: { skillId: "echo" } });
  const asked = await hook.last("input-required");
  expect(asked).toMatchObject({ taskId: task.id, text: "Which size?" });
  const configs = pushConfigs(client.$send.task(task.id));
  const more = { id: "more", url: `${hook.url}/more`, token, authentication: { scheme: "Bearer", credentials: token } };
  expect(await configs.set(more)).toEqual(more);
  expect(await configs.get("more")).toEqual(more);
  expect(await configs.list()).toHaveLength(2);
  await configs.delete("more");
  expect(await configs.list()).toMatchObject([{ url: hook.url, token }]);
  await asked.task.respond("big");
  expect((await hook.last("completed")).reply.text).toBe("you chose big");
}

test.each(["1.0", "0.3", "hybrid"])(
  "a client in %s registers, manages and receives with our agent",
  async (dialect) => {
    await useConfigs(await connect((await pushing()).url, { dialect }));
  },
);

test.each(SDK_VARIANTS.filter(({ streaming }) => !streaming))(
  "and with the SDK's $version server over $binding",
  async (variant) => {
    vi.spyOn(console, "info").mockReturnValue();
    await useConfigs(await connect((await sdkAgent({ ...variant, push: true })).url));
  },
);

test("the SDK's clients manage configs, and can read our notifications", async () => {
  const [{ url }, hook] = await Promise.all([pushing(), fakeServer(() => ({}))]);
  const client = await new ClientFactory().createFromUrl(url);
  const configuration = { taskPushNotificationConfig: { id: "a", url: hook.url, token } };
  const { id: taskId } = await client.sendMessage(v1.SendMessageRequest.fromJSON(saying("hi", {}, configuration)));
  await eventually(() => expect(hook.requests).toHaveLength(1));
  expect(v1.StreamResponse.fromJSON(hook.requests[0].json).payload).toMatchObject({
    $case: "task",
    value: { id: taskId, status: { state: v1.TaskState.TASK_STATE_COMPLETED } },
  });
  await client.createTaskPushNotificationConfig(
    v1.TaskPushNotificationConfig.fromJSON({ taskId, id: "b", url: hook.url }),
  );
  await client.deleteTaskPushNotificationConfig({ taskId, id: "a" });
  expect(await client.getTaskPushNotificationConfig({ taskId, id: "b" })).toMatchObject({ taskId, url: hook.url });
  expect((await client.listTaskPushNotificationConfig({ taskId })).configs).toMatchObject([{ id: "b" }]);

  const older = await new OlderFactory().createFromUrl(url);
  const { id } = await older.sendMessage(sayingOld("hi", {}, { pushNotificationConfig: { url: hook.url } }));
  await eventually(() => expect(hook.requests[1]?.json).toEqual({ ...hook.requests[1]?.json, kind: "task", id }));
  expect(await older.getTaskPushNotificationConfig({ id })).toEqual({
    taskId: id,
    pushNotificationConfig: { id, url: hook.url },
  });
  await older.setTaskPushNotificationConfig({ taskId: id, pushNotificationConfig: { id: "b", url: hook.url } });
  await older.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId: id });
  expect(await older.listTaskPushNotificationConfig({ id })).toMatchObject([{ pushNotificationConfig: { id: "b" } }]);
});

test("nothing is sent to an agent whose card offers no notifications", async () => {
  const { url, runs } = await desk();
  const client = await connect(url);
  const refusal = { code: "usage", message: expect.stringMatching(/offers no push notifications/) };
  await expect(client.echo("hi", { push: { url } })).rejects.toMatchObject(refusal);
  await expect(pushConfigs(client.echo.task("t")).list()).rejects.toMatchObject(refusal);
  await expect(client.echo("hi", { push: { url, secret: "x" } })).rejects.toThrow(/secret/);
  expect(runs).toEqual([]);
});

test("the handler refuses what is not the agent's, and checks a result with no request", async () => {
  const { url, server } = await pushing();
  const { quote } = await connect(url);
  await server.stop();
  const errors = [];
  const hook = await receiver(quote, { maxBodyBytes: 1000, onError: (error) => errors.push(error) });
  const done = (data) => ({
    task: { id: "t", status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts: [{ data }] }] },
  });
  const right = { "x-a2a-notification-token": token };
  const mounted = await listen(express().use(express.json()).post("/", hook.handler));
  const cases = [
    [401, done({ cents: 1 }), {}],
    [401, done({ cents: 1 }), { "x-a2a-notification-token": `${token}!` }],
    [400, { hello: 1 }, right],
    [413, done("x".repeat(2000)), { ...right, "transfer-encoding": "chunked" }],
    [500, done({ cents: "one" }), right],
    [204, done({ cents: 2 }), { authorization: `Bearer ${token}` }],
  ];
  for (const [status, json, headers] of cases) {
    const fetched = await hook.handler.fetch(
      new Request(hook.url, { method: "POST", headers, body: JSON.stringify(json) }),
    );
    const served = await Promise.all([hook.url, mounted].map((at) => http(at, { json, headers })));
    expect([fetched, ...served].map((reply) => reply.status)).toEqual([status, status, status]);
  }
  expect(hook.seen.map(({ reply }) => reply.data)).toEqual(Array(3).fill({ cents: 2 }));
  expect(errors).toMatchObject(Array(3).fill({ code: "invalid-output" }));

  const byTask = await receiver(quote, { token: (id) => (id === "other" ? token : undefined) });
  expect((await http(byTask.url, { json: done({ cents: 1 }), headers: right })).status).toBe(401);
  expect(() => pushHandler(quote, { token: undefined, onNotification() {} })).toThrow(/token/);
});

test("a generated client's notifications have the skill's type", async () => {
  const cwd = project({
    "tsconfig.json": { compilerOptions: STRICT },
    "main.ts": `
      import { createServer } from "node:http";
      import { pushHandler } from "toolnexus-gen/a2a";
      import { createDeskClient } from "./generated/index.js";
      const { quote } = createDeskClient();
      createServer(pushHandler(quote, { token: "t", onNotification(one) {
        if (one.state !== "completed") return;
        one.reply.data.cents.toFixed();
        // @ts-expect-error
        one.reply.data.euros;
      } }));
      await quote.submit({ items: 1 }, { push: { url: "http://127.0.0.1/", token: "t" } });`,
  });
  await cli([(await pushing()).url], { cwd });
  expect(await tsc(7, ["-p", "."], { cwd })).toMatchObject({ stdout: "", code: 0 });
});

test("a variable in the handler's token expands, so its name is no token", async () => {
  const errors = [];
  const { $send } = await connect((await pushing()).url);
  const hook = await receiver($send, { token: "${HOOK_TOKEN}", onError: (error) => errors.push(error) });
  const json = { task: { id: "t", status: { state: "TASK_STATE_FAILED" } } };
  const post = async (sent) => (await http(hook.url, { json, headers: { "x-a2a-notification-token": sent } })).status;
  expect(await post("${HOOK_TOKEN}")).toBe(500);
  expect(errors).toMatchObject([{ code: "config" }]);
  vi.stubEnv("HOOK_TOKEN", token);
  expect([await post("${HOOK_TOKEN}"), await post(token)]).toEqual([401, 204]);
});
