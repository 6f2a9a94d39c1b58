import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { deadUrl } from "../support/http.js";
import { fakeMcp } from "../support/mcp-peers.js";
import { tempDir } from "../support/project.js";
import { serveConsole, startSession } from "../support/serve-command.js";

const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** Spends a link as the page does. `api` then calls the operator's API with its token. */
async function redeem(link) {
  const [base, code] = link.split("#code=");
  const spend = (given = code) => fetch(`${base}session`, { method: "POST", headers: bearer(given) });
  expect((await spend("a-guess")).status).toBe(401);
  const { token } = await (await spend()).json();
  const api = async (path, body) => {
    const headers = { ...bearer(token), "content-type": "application/json" };
    return (
      await fetch(`${base}api/${path}`, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) })
    ).json();
  };
  return { base, code, token, spend, api };
}

// `fetch` sends no Host but its URL's.
const statusWith = (url, headers) =>
  new Promise((resolve) => request(url, { headers }, (response) => resolve(response.resume().statusCode)).end());

test("a config of only peers gets a console, whose link works once and only from its own origin", async () => {
  const config = {
    agents: { gone: { card: await deadUrl(), required: true } },
    serve: { cors: ["http://localhost:5173"] },
  };
  const { link, output } = await serveConsole(config);
  const { base, code, token, spend, api } = await redeem(link);
  expect((await api("peers")).peers).toMatchObject([{ name: "gone", state: "failed" }]);
  expect((await spend()).status).toBe(401);
  const { port } = new URL(base);
  const tries = [
    [200, { origin: `http://127.0.0.1:${port}` }],
    [401, { authorization: "" }],
    [401, bearer(code)],
    [403, { origin: "http://localhost:5173" }],
    [403, { origin: `http://localhost:${port}` }],
    [403, { origin: "null" }],
    [403, { "sec-fetch-site": "same-site" }],
    [403, { host: `rebound.example:${port}`, origin: `http://rebound.example:${port}` }],
  ];
  for (const [status, headers] of tries) {
    expect([await statusWith(`${base}api/peers`, { ...bearer(token), ...headers }), headers]).toEqual([
      status,
      headers,
    ]);
  }
  expect(output.stdout + output.stderr).not.toContain(token);
});

test.each([
  ["on every interface", { addr: "0.0.0.0:0" }],
  ["behind a proxy", { addr: "127.0.0.1:0", trustProxy: true }],
])("a server %s has its console on a loopback port of its own", async (_, serve) => {
  const { link, url } = await serveConsole({
    mcpServer: {},
    serve: { ...serve, auth: { bearer: { ci: "caller-token" } } },
  });
  const { base, token } = await redeem(link);
  expect(base).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await statusWith(`${url}/operator/`)).toBe(404);
  expect(await statusWith(`${url}/operator/api/peers`, bearer(token))).toBe(404);
  expect(await statusWith(`${url}/mcp`, bearer(token))).toBe(401);
  expect(await statusWith(`${base}api/peers`, bearer("caller-token"))).toBe(401);
  expect(await statusWith(new URL("/mcp", base), bearer("caller-token"))).toBe(404);
});

test("beside --stdio, the console approves a client's call, which is recorded, and ends with the input", async () => {
  const config = { mcpServers: { bank: { url: (await fakeMcp()).url } }, approve: ["bank_work"] };
  const { link, child, exited, output } = await serveConsole(config, ["--stdio"]);
  const { api } = await redeem(link);
  const send = startSession(child);
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "bank_work", arguments: {} } });
  const id = await vi.waitFor(async () => (await api("waiting-calls")).items[0].id, 20_000);
  await api(`waiting-calls/${id}/answer`, { approved: true });
  child.stdin.end();
  expect(await exited).toEqual([0, null]);
  const replies = output.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(replies.at(-1)).toMatchObject({ id: 2, result: { content: [{ text: "ok" }] } });
  expect(output.stderr).toMatch(/Operator ada at \d{4}-\S+: approve bank_work/);
});

test("beside --stdio, calls that wait open one page in the browser, and the client never sees its link", async () => {
  const BROWSER = join(tempDir(), "browser");
  writeFileSync(BROWSER, '#!/bin/sh\necho "$1" >> "$0.opened"\n', { mode: 0o755 });
  const opened = () => readFileSync(`${BROWSER}.opened`, "utf8");
  const config = { mcpServers: { bank: { url: (await fakeMcp()).url } }, approve: ["bank_work"] };
  const { link, child, exited, output } = await serveConsole(config, ["--stdio"], {}, { BROWSER });
  const send = startSession(child);
  await vi.waitFor(() => expect(output.stdout).toContain('"id":1'), 20_000);
  expect(opened).toThrow("ENOENT");

  for (const id of [2, 3]) {
    send({ id, method: "tools/call", params: { name: "bank_work", arguments: {}, _meta: { progressToken: id } } });
  }
  const { api, code } = await redeem((await vi.waitFor(opened, 20_000)).trim());
  const { items } = await api("waiting-calls");
  expect(items).toHaveLength(2);
  for (const { id } of items) await api(`waiting-calls/${id}/answer`, { approved: false });
  child.stdin.end();
  await exited;
  expect(opened()).toBe(`${link}\n`);
  expect(output.stdout).toContain("Waiting for the operator's approval.");
  expect(output.stdout).not.toContain(code);
});
