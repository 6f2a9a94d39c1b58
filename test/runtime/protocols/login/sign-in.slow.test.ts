import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clientCredentials, connect } from "toolnexus-gen";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { fakeAgent, hybridTask } from "../../../support/a2a-peers.js";
import { authorizationServer, browse } from "../../../support/authority.js";
import { fakeServer, rejection } from "../../../support/http.js";
import { cli, project, root, tempDir } from "../../../support/project.js";

let home;
let authority;
beforeEach(async () => {
  home = tempDir();
  vi.stubEnv("TOOLNEXUS_HOME", home);
  authority = await authorizationServer();
});

const vault = () => readdirSync(join(home, "sign-ins")).map((name) => join(home, "sign-ins", name));

function expireToken() {
  const [file] = vault();
  writeFileSync(file, readFileSync(file, "utf8").replace(/"expiresAt":\d+/, '"expiresAt":1'));
}

/** Runs `login`, and plays the user's part with what it prints. */
async function login(args, user = (printed) => browse(printed.match(/http\S+/)[0])) {
  const child = spawn(process.execPath, [join(root, "dist/cli/main.js"), "login", "--no-browser", ...args]);
  let output = "";
  child.stderr.on("data", (chunk) => {
    output += chunk;
  });
  child.stdout.once("data", (chunk) => user(String(chunk)));
  const [code] = await once(child, "close");
  expect({ code, output }).toEqual({ code: 0, output: "" });
}

function guardedAgent() {
  const openIdConnectUrl = `${authority.url}/.well-known/openid-configuration`;
  return fakeAgent(
    async (_, response, { headers }) => {
      const token = await authority.find(headers.authorization);
      return token ? hybridTask("completed", token.accountId ?? token.clientId) : response.writeHead(401).end();
    },
    () => ({ securitySchemes: { id: { type: "openIdConnect", openIdConnectUrl } } }),
  );
}

function guardedMcp() {
  const server = fakeServer(async ({ method, path, headers, json }, response) => {
    const { url } = await server;
    if (path === "/meta")
      return { resource: `${url}/mcp`, authorization_servers: [authority.url], scopes_supported: ["tools"] };
    if ((await authority.find(headers.authorization))?.aud !== `${url}/mcp`) {
      return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${url}/meta"` }).end();
    }
    if (method !== "POST" || json.id === undefined) return response.writeHead(method === "POST" ? 202 : 405).end();
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "vault", version: "1" },
      },
      "tools/list": { tools: [{ name: "peek", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: "inside" }] },
    }[json.method];
    return { jsonrpc: "2.0", id: json.id, ...(result ? { result } : { error: { code: -32601, message: "no" } }) };
  });
  return server;
}

describe("an MCP server behind OAuth", () => {
  it("says which command to run, and after it lets the command and clients in", async () => {
    const url = `${(await guardedMcp()).url}/mcp`;
    const cwd = project();
    expect(await cli([url], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`toolnexus-gen login ${url}`),
    });
    await login([url]);
    expect((await cli([url], { cwd })).code).toBe(0);
    expireToken();
    await using client = await connect(url);
    expect((await client.peek()).text).toBe("inside");
    expect(authority.grants).toEqual(["authorization_code", "refresh_token"]);

    const { accessToken } = JSON.parse(readFileSync(vault()[0], "utf8")).signIns["/mcp/"].token;
    for (const name of readdirSync(join(cwd, "generated"))) {
      expect(readFileSync(join(cwd, "generated", name), "utf8")).not.toContain(accessToken);
    }
    if (process.platform !== "win32") expect(statSync(vault()[0]).mode & 0o777).toBe(0o600);
    expect((await cli(["logout", url])).stdout).toMatch(/Signed out/);
    expect(vault()).toEqual([]);
    expect((await rejection(connect(url))).code).toBe("unauthorized");
  });
});

describe("an agent whose card declares OAuth", () => {
  it("refreshes once for many waiting calls, after expiry and after a 401", async () => {
    const agent = await guardedAgent();
    await login([agent.cardUrl, "--client-id", "cli"]);
    expireToken();
    const burst = async () => {
      const clients = await Promise.all([connect(agent.url), connect(agent.url)]);
      const replies = await Promise.all(Array.from({ length: 20 }, (_, i) => clients[i % 2].greet("who")));
      expect(new Set(replies.map(({ text }) => text))).toEqual(new Set(["ann"]));
    };
    await burst();
    await authority.revoke(agent.requests.at(-1).headers.authorization);
    await burst();
    expect(authority.grants).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
  });

  it("refreshes once across processes, since a refresh token works only once", async () => {
    const agent = await guardedAgent();
    await login([agent.url, "--client-id", "cli"]);
    expireToken();
    const runs = await Promise.all([1, 2, 3].map(() => cli(["call", agent.url, "greet", "who"], { cwd: project() })));
    expect(runs.map(({ stdout }) => stdout.trim())).toEqual(["ann", "ann", "ann"]);
    expect(authority.grants).toEqual(["authorization_code", "refresh_token"]);
  });

  it("asks for a new sign-in when the refresh token is no longer good", async () => {
    const agent = await guardedAgent();
    await login([agent.url, "--client-id", "cli"]);
    expireToken();
    writeFileSync(vault()[0], readFileSync(vault()[0], "utf8").replace('"refreshToken":"', '"refreshToken":"x'));
    expect((await rejection((await connect(agent.url)).greet("who"))).message).toContain("toolnexus-gen login");
  });

  it("sends the token to no other origin", async () => {
    const [agent, other] = [await guardedAgent(), await guardedAgent()];
    await login([agent.url, "--client-id", "cli"]);
    await rejection((await connect(other.url)).greet("who"));
    expect(other.requests.map(({ headers }) => headers.authorization).filter(Boolean)).toEqual([]);
  });

  it("signs in with a code on another device", async () => {
    const agent = await guardedAgent();
    await login([agent.url, "--client-id", "cli", "--device"], (printed) =>
      authority.confirmDevice(printed.match(/code (\S+):/)[1]),
    );
    expect((await (await connect(agent.url)).greet("who")).text).toBe("ann");
  });
});

describe("client credentials", () => {
  beforeEach(() => void vi.stubEnv("CI_SECRET", "s3cret: of CI"));
  const ci = { clientId: "ci", clientSecret: "${CI_SECRET}" };

  it("share one token between calls, and replace it when it is refused", async () => {
    const agent = await guardedAgent();
    const client = await connect(agent.url, { auth: clientCredentials({ ...ci, tokenUrl: `${authority.url}/token` }) });
    await Promise.all([1, 2, 3].map(() => client.greet("who")));
    await authority.revoke(agent.requests.at(-1).headers.authorization);
    expect((await client.greet("who")).text).toBe("ci");
    expect(authority.grants).toHaveLength(2);
  });

  it("go to a token endpoint that the card names only when its origin is allowed", async () => {
    const agent = await guardedAgent();
    const refused = await rejection(
      (await connect(agent.url, { credentials: { id: clientCredentials(ci) } })).greet("who"),
    );
    expect(refused).toMatchObject({ code: "origin", outcome: "not-sent" });
    const client = await connect(agent.url, {
      credentials: { id: clientCredentials(ci) },
      allowOrigins: [authority.url],
    });
    expect((await client.greet("who")).text).toBe("ci");
  });

  it("work from the command, and store the variable in place of the secret", async () => {
    const agent = await guardedAgent();
    const args = ["login", agent.url, "--client-credentials", "--client-id", "ci", "--client-secret", "${CI_SECRET}"];
    expect((await cli(args)).stderr).toContain(`--allow-origin ${authority.url}`);
    expect((await cli([...args, "--allow-origin", authority.url])).code).toBe(0);
    expect(readFileSync(vault()[0], "utf8")).not.toContain("s3cret");
    expireToken();
    expect((await (await connect(agent.url)).greet("who")).text).toBe("ci");
    expect(authority.grants).toEqual(["client_credentials", "client_credentials"]);
  });
});
