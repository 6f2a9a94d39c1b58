import { diffContracts } from "toolnexus-gen/generator";
import { describe, expect, test } from "vitest";
import { contractOf, lines, object } from "./support.js";

const string = { type: "string" };
const agent = (a2a, rest = {}, operation = {}) =>
  contractOf(operation, { protocol: "a2a", a2a: { endpoints: [], ...a2a }, ...rest });
const at = (url, more = {}) => ({ url, binding: "JSONRPC", ...more });
const api = (http, rest = {}) =>
  contractOf({ http: { method: "GET", path: "/pets/{id}", ...http } }, { protocol: "http", ...rest });

describe("operations", () => {
  test("a change names its operation, side and path, and breaking ones come first", () => {
    const before = contractOf({ description: "Old.", input: object({ amount: string }) });
    const after = contractOf({ description: "New.", input: object({ "amount!": string }) });
    const about = { operation: "run", method: "run" };
    expect(diffContracts(before, after)).toStrictEqual([
      { ...about, severity: "breaking", message: '"amount" is now required', side: "input", path: "amount" },
      { ...about, severity: "safe", message: "the operation has a new description", before: "Old.", after: "New." },
    ]);
  });

  test("one that goes is breaking, and a likely new name is suggested", () => {
    expect(
      lines(contractOf({ description: "Runs." }), contractOf({ name: "go", method: "go", description: "Runs." })),
    ).toEqual(["breaking: the operation was removed; go() seems to replace it", "safe: the operation is new"]);
  });

  test.each([
    [{}, { output: string }, "safe: the output now has a schema"],
    [{ output: string }, {}, "breaking: the output no longer has a schema"],
    [{}, { input: object({}) }, "breaking: the input is now typed, and no longer text"],
    [{ input: object({}) }, {}, "breaking: the input is now text, and no longer typed"],
    [{ input: object({}) }, { input: object({}), textOnly: true }, "breaking: the input is now sent as text"],
    [{}, { method: "go" }, "breaking: the method is now named go()"],
    [{}, { deprecated: true }, "safe: the operation is now deprecated"],
    [{ annotations: { readOnlyHint: true } }, {}, "safe: readOnlyHint is now false"],
    [{}, { annotations: { readOnlyHint: false }, textOnly: true }, ""],
  ])("%j to %j", (before, after, expected) => {
    expect(lines(agent({}, {}, before), agent({}, {}, after)).join()).toBe(expected);
  });

  test("a shared definition changes each operation that reaches it, by that operation's side", () => {
    const contract = (status) => ({
      ...contractOf({}),
      operations: [
        { name: "add", method: "add", input: object({ pet: { $ref: "#/$defs/Pet" } }) },
        { name: "get", method: "get", output: { $ref: "#/$defs/Pet" } },
        { name: "own", method: "own", output: { $ref: "#/$defs/Pet", $defs: { Pet: string } } },
      ],
      $defs: { Pet: object({ status: { $ref: "#/$defs/Status" } }), Status: { enum: status } },
    });
    const changes = diffContracts(contract(["a"]), contract(["a", "b"]));
    expect(changes.map(({ method, severity, path }) => [method, severity, path])).toEqual([
      ["get", "breaking", "status"],
      ["add", "safe", "pet.status"],
    ]);
  });

  test.each([
    ["a definition", { type: "array", items: { $ref: "#/$defs/Id" } }, ["a", "b"]],
    ["the tool's own input", { type: "array", items: { $ref: "#/properties/id" } }, ["b"]],
  ])("definitions that tools repeat are read in each tool, where they refer to %s", (_, Ids, broken) => {
    const tool = (name, id, Id) => {
      const input = { ...object({ id, ids: { $ref: "#/$defs/Ids" } }), $defs: { Id, Ids } };
      return { name, method: name, input };
    };
    const contract = (id) => ({ ...contractOf({}), operations: [tool("a", string, id), tool("b", id, id)] });
    const changes = diffContracts(contract(string), contract({ type: "number" }));
    expect(changes.filter(({ path }) => path === "ids[]").map(({ method }) => method)).toEqual(broken);
  });
});

describe("how the peer is reached", () => {
  const [a, b] = ["http://127.0.0.1:1/a", "http://127.0.0.1:1/b"];
  const bearer = { security: { token: { type: "bearer" } } };
  const key = (name) => ({ security: { key: { type: "apiKey", in: "header", name } } });
  const oauth = (more) => ({ security: { sso: { type: "oauth2", tokenUrl: a, scopes: ["read"], ...more } } });

  test.each([
    [
      "a move",
      agent({ endpoints: [at(a)] }),
      agent({ endpoints: [at(b)] }),
      /^breaking: the agent moved from .*\/a.* to .*\/b/,
    ],
    [
      "a tenant",
      agent({ endpoints: [at(a)] }),
      agent({ endpoints: [at(a, { tenant: "t" })] }),
      /^breaking: the agent moved/,
    ],
    [
      "one more address",
      agent({ endpoints: [at(a)] }),
      agent({ endpoints: [at(b), at(a)] }),
      /^safe: the card has the new address[^|]*$/,
    ],
    [
      "a version",
      agent({ endpoints: [at(a)] }),
      agent({ endpoints: [at(a, { version: "1.0" })] }),
      /^safe: the A2A version/,
    ],
    ["streaming", agent({ streaming: true }), agent({}), /^safe: the agent no longer streams$/],
    ["a required extension", agent({}), agent({ extensions: ["urn:x"] }), /^breaking: the agent now requires/],
    ["an extension that goes", agent({ extensions: ["urn:x"] }), agent({}), /^safe: the agent no longer requires/],
    ["first credentials", agent({}), agent({}, bearer), /^breaking: .* may now need credentials$/],
    [
      "another way in",
      agent({}, bearer),
      agent({}, { security: { ...bearer.security, ...key("k").security } }),
      /^safe: /,
    ],
    ["a scheme that goes", agent({}, bearer), agent({}), /^breaking: the security scheme "token" was removed$/],
    ["another header", agent({}, key("X-Key")), agent({}, key("X-Token")), /^breaking: "name" of the security scheme/],
    ["a header's case", agent({}, key("X-Key")), agent({}, key("x-key")), /^$/],
    ["a token URL", agent({}, oauth()), agent({}, oauth({ tokenUrl: b })), /^breaking: "tokenUrl"/],
    ["a new scope", agent({}, oauth()), agent({}, oauth({ scopes: ["write", "read"] })), /^safe: .* has new scopes$/],
    [
      "a lost scope",
      agent({}, oauth()),
      agent({}, oauth({ scopes: ["write"] })),
      /^breaking: .* no longer has the scopes/,
    ],
    ["a transport", contractOf({}, { mcp: { transport: "sse" } }), contractOf({}), /^breaking: the transport/],
    ["a protocol", contractOf({}), agent({}), /^breaking: the protocol changed/],
    ["a server", api({}, { http: { baseUrl: a } }), api({}, { http: { baseUrl: b } }), /^breaking: the server changed/],
  ])("%s", (_, before, after, expected) => {
    expect(lines(before, after).join("|")).toMatch(expected);
  });

  test("another deployment may be anywhere", () => {
    const before = agent({ endpoints: [at(a)] }, oauth());
    expect(lines(before, agent({ endpoints: [at(b)] }, oauth({ tokenUrl: b })), { otherDeployment: true })).toEqual([]);
    expect(() => lines(before, before, { otherDeploymnet: true })).toThrow('Did you mean "otherDeployment"');
  });
});

describe("HTTP bindings", () => {
  const query = (more = {}) => ({ parameters: [{ name: "q", in: "query", ...more }] });
  test.each([
    [{}, { method: "POST" }, 'breaking: the route changed from "GET /pets/{id}" to "POST /pets/{id}"'],
    [{ path: "/{a}/{b}" }, { path: "/{b}/{a}" }, 'breaking: the route changed from "GET /{a}/{b}" to "GET /{b}/{a}"'],
    [query(), query({ in: "header" }), 'breaking: "q" moved from the query to the header'],
    [query(), query({ explode: false }), 'breaking: the explode of "q" changed from true to false'],
    [query(), query({ style: "form", explode: true }), ""],
    [{}, query(), ""],
    [{}, { mayBeEmpty: true }, "breaking: the reply may now be empty"],
    [{ mayBeEmpty: true }, {}, "safe: the reply is no longer empty"],
    [{}, { download: true }, "breaking: the reply is now a file"],
    [{}, { status: 201 }, "safe: the status of a success changed from 200 to 201"],
    [{ accept: "a/b" }, { accept: "c/d" }, 'breaking: the reply\'s media type changed from "a/b" to "c/d"'],
    [
      { body: { mediaType: "a/b" } },
      { body: { mediaType: "c/d" } },
      'breaking: the body\'s media type changed from "a/b" to "c/d"',
    ],
    [
      { body: { mediaType: "a/b" } },
      { body: { mediaType: "a/b", encoding: { f: { explode: false } } } },
      'breaking: the body\'s field "f" is written in another way',
    ],
  ])("%j to %j", (before, after, expected) => {
    expect(lines(api(before), api(after)).join()).toBe(expected);
  });
});
