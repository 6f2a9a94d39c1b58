import { setTimeout as sleep } from "node:timers/promises";
import { clientCredentials, connect, HttpError, ToolnexusError } from "toolnexus-gen";
import { expect, it, vi } from "vitest";
import { fakeAgent, hybridTask } from "../../support/a2a-peers.js";
import { fakeServer, rejection } from "../../support/http.js";
import { node } from "../../support/project.js";
import { circular } from "../../support/values.js";

/** A client whose `auth` throws `failure` once a task has been sent. */
async function failingAuth(failure) {
  const agent = await fakeAgent(() => hybridTask("working"));
  return connect(agent.url, { auth: () => (agent.calls().length > 0 ? Promise.reject(failure) : undefined) });
}

it("names the task when the user's auth function fails while it is watched", async () => {
  const cause = new Error("vault is sealed");
  const error = await rejection((await failingAuth(cause)).greet("go"));
  expect(error).toBeInstanceOf(ToolnexusError);
  expect(error).toMatchObject({
    outcome: "unknown",
    taskId: "t1",
    message: expect.stringContaining("vault is sealed"),
  });
});

it("gives calls that share a failed sign-in their own outcomes", async () => {
  const client = await failingAuth(new HttpError("unauthorized", "Refused.", { status: 400 }));
  const [watched, unsent] = [await rejection(client.greet("one")), await rejection(client.greet("two"))];
  expect(watched).toMatchObject({ name: "HttpError", status: 400, outcome: "unknown", taskId: "t1" });
  expect([unsent.outcome, unsent.taskId]).toEqual(["not-sent", undefined]);
});

it("refuses input that is not JSON before anything is sent", async () => {
  const skills = [{ id: "count", inputSchema: { type: "object" } }];
  const agent = await fakeAgent(
    () => hybridTask("completed", "ok"),
    () => ({ skills }),
  );
  const error = await rejection((await connect(agent.url)).count({ n: circular() }));
  expect(error).toMatchObject({ code: "invalid-input", outcome: "not-sent" });
});

it("does not hide the value of a variable that is a plain setting", async () => {
  vi.stubEnv("APP_ENV", "production");
  const agent = await fakeAgent(() => ({ error: { code: -32602, message: "not in production" } }));
  const client = await connect(agent.url, { headers: { "x-env": "${APP_ENV}" } });
  expect((await rejection(client.greet("go"))).message).toContain("not in production");
});

it("keeps a peer's __proto__ keys as data", async () => {
  const odd = JSON.parse('{"__proto__":{"isAdmin":true}}');
  const agent = await fakeAgent(() =>
    hybridTask("completed", undefined, { metadata: odd, artifacts: [{ parts: [{ data: odd }] }] }),
  );
  const { data, metadata } = await (await connect(agent.url)).greet("go");
  expect([data.isAdmin, metadata.isAdmin, Object.keys(data)]).toEqual([undefined, undefined, ["__proto__"]]);
});

it("posts a client's secret to a token endpoint that does not read a Basic header", async () => {
  const authority = await fakeServer(({ body }, response) =>
    new URLSearchParams(body).get("client_secret") === "s3cret"
      ? { access_token: "granted" }
      : response.writeHead(401).end('{"error":"invalid_client"}'),
  );
  const agent = await fakeAgent((_, __, { headers }) => hybridTask("completed", headers.authorization));
  const auth = clientCredentials({ tokenUrl: authority.url, clientId: "ci", clientSecret: "s3cret" });
  expect((await (await connect(agent.url, { auth })).greet("go")).text).toBe("Bearer granted");
});

it("cancels a task that the agent names well after the call was aborted", async () => {
  const stop = new AbortController();
  const agent = await fakeAgent(async ({ params }) => {
    if (!params.message) return hybridTask("canceled");
    stop.abort();
    await sleep(1300);
    return hybridTask("working");
  });
  const client = await connect(agent.url);
  expect(await rejection(client.greet("hi", { signal: stop.signal }))).toMatchObject({ code: "aborted" });
  await expect.poll(() => agent.calls().at(-1)).toMatchObject({ method: expect.stringMatching(/cancel/i) });
});

it.each([
  ["node:http", "", "http.client.request.start"],
  ["undici", 'await fetch("data:,");', "undici:client:sendHeaders"],
])("lets the process end while it listens for that name, over %s", async (_, setUp, channel) => {
  const agent = await fakeAgent(() => new Promise(() => {}));
  const program = `import { subscribe } from "node:diagnostics_channel";
    import { connect } from "toolnexus-gen";
    ${setUp}
    const client = await connect("${agent.url}");
    const stop = new AbortController();
    subscribe("${channel}", ({ request, socket = request.socket }) => {
      process.on("exit", () => console.log(socket.destroyed ? "hung up" : "listening"));
      setImmediate(() => stop.abort());
    });
    await client.greet("hi", { signal: stop.signal }).catch(() => {});`;
  expect(await node(["--input-type=module", "--eval", program])).toEqual({
    code: 0,
    stdout: "listening\n",
    stderr: "",
  });
});

it("refuses options of the wrong kind, and takes a local address without its scheme", async () => {
  const agent = await fakeAgent(() => hybridTask("completed", "hello"));
  const headers = new Headers({ authorization: "Bearer abc" });
  for (const options of [{ headers }, { url: new URL(agent.url) }, { auth: "abc" }]) {
    expect(await rejection(connect(agent.url, options))).toMatchObject({ code: "usage" });
  }
  const client = await connect(agent.url, { url: new URL(agent.url).host });
  for (const options of [{ headers }, { signal: new AbortController() }]) {
    expect(await rejection(client.greet("hi", options))).toMatchObject({ code: "usage" });
  }
  expect((await client.greet("hi")).text).toBe("hello");
});
