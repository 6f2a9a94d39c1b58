import { bearerAuth, createToolkit, jwtAuth } from "toolnexus-gen";
import { expect, it, onTestFinished, vi } from "vitest";
import { desk, http } from "../runtime/server/support.js";
import { bearer, shop } from "./support.js";

const operator = { auth: bearerAuth({ olga: "token-of-olga" }) };
const statusOf = async (url, headers = {}, more = {}) => (await http(url, { headers, ...more })).status;

it("is off unless asked for", async () => {
  const { url } = await desk();
  expect(await statusOf(`${url}/operator/api/tasks`, bearer("olga"))).toBe(404);
});

it("a caller's token does not open it, and an operator's calls nothing", async () => {
  const { url } = (await shop("memory")).server;
  const tries = [{}, bearer("ann"), bearer("olga")];
  const statuses = (path) => Promise.all(tries.map((headers) => statusOf(url + path, headers)));
  expect(await statuses("/operator/api/tasks")).toEqual([401, 401, 200]);
  expect(await statuses("/operator/api/openapi.json")).toEqual([401, 401, 200]);
  expect(await statuses("/tasks")).toEqual([401, 200, 401]);
});

it("auth: false and cors do not open it, to a page of another origin either", async () => {
  const origin = "https://app.example";
  const { url } = await desk({ auth: false, cors: [origin], operator });
  const tasks = `${url}/operator/api/tasks`;
  expect(await statusOf(tasks)).toBe(401);
  expect(await statusOf(tasks, { ...bearer("olga"), origin: url })).toBe(200);
  expect(await statusOf(tasks, { ...bearer("olga"), "sec-fetch-site": "cross-site" })).toBe(403);
  expect(await statusOf(tasks, { ...bearer("olga"), host: "rebound.example" })).toBe(403);
  for (const method of ["GET", "OPTIONS"]) {
    const headers = { ...bearer("olga"), origin, "access-control-request-method": "GET" };
    const reply = await http(tasks, { method, headers });
    expect([reply.status, reply.headers["access-control-allow-origin"]]).toEqual([403, undefined]);
  }
});

it.each([
  [{ operator: {} }, 'needs an "auth"'],
  [{ operator: { auth: false } }, 'needs an "auth"'],
  [{ operator: true }, '"operator"'],
  [{ operator: { ...operator, open: true } }, "open"],
  [{ operator, auth: operator.auth }, "a caller's credentials"],
  [{ operator, auth: bearerAuth({ ann: "token-of-olga" }) }, "a caller's credentials"],
])("refuses the options %j", async (options, message) => {
  await expect(desk(options)).rejects.toThrow(message);
});

it("operators need a JWT that a caller's would not pass for", async () => {
  const jwt = (more) => jwtAuth({ issuer: "https://login.example", audience: "desk", ...more });
  const both = (callers, operators) => desk({ auth: jwt(callers), operator: { auth: jwt(operators) } });
  for (const [callers, operators] of [
    [{}, {}],
    [{ scopes: ["call"] }, { audience: ["staff", "desk"] }],
    [{ audience: "https://desk.example" }, { audience: "https://desk.example/" }],
  ]) {
    await expect(both(callers, operators)).rejects.toThrow("a caller's credentials");
  }
  for (const operators of [{ audience: "staff" }, { scopes: ["operate"] }, { secret: "s".repeat(32) }]) {
    await expect(both({}, operators)).resolves.toHaveProperty("url");
  }
});

it("the config's block turns it on, under a handler's prefix too, with no agent", async () => {
  vi.stubEnv("STAFF_TOKEN", "token-of-olga");
  const config = { serve: { operator: { auth: { bearer: { olga: "${STAFF_TOKEN}" } } } } };
  const handler = (await createToolkit({ config })).handler({ basePath: "/desk" });
  onTestFinished(() => handler.stop());
  const get = async (path) => {
    const headers = { ...bearer("olga"), host: "localhost" };
    return (await handler.fetch(new Request(`http://localhost/desk/operator/api/${path}`, { headers }))).json();
  };
  expect(await get("tasks")).toMatchObject({ tasks: [], total: 0 });
  expect((await get("openapi.json")).servers).toEqual([{ url: "http://localhost/desk/operator/api" }]);
});

it.each([
  ["GET", "tasks?state=done", 400],
  ["GET", "tasks?limit=1000", 400],
  ["GET", "tasks?colour=red", 400],
  ["GET", "tasks?after=yesterday", 400],
  ["GET", "tasks?cursor=x", 400],
  ["GET", "tasks/%E0", 400],
  ["GET", "tasks/none", 404],
  ["PUT", "tasks", 405],
  ["DELETE", "tasks", 400],
  ["DELETE", "tasks?caller=", 400],
  ["POST", "tasks/none/answers", 400],
])("%s %s is a %i", async (method, path, status) => {
  const { url } = await desk({ operator });
  expect(await statusOf(`${url}/operator/api/${path}`, bearer("olga"), { method })).toBe(status);
});
