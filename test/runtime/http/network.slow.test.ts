import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { createProxy } from "proxy";
import { describe, expect, it, onTestFinished } from "vitest";
import { sdkAgent } from "../../support/a2a-peers.js";
import { sdkApp } from "../../support/a2a-sdk.js";
import { node, project, root, tempDir } from "../../support/project.js";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return server.address().port;
}

async function startProxy() {
  const seen = [];
  const server = createProxy();
  for (const event of ["request", "connect"]) server.prependListener(event, ({ method }) => seen.push(method));
  return { url: `http://127.0.0.1:${await listening(server)}`, seen };
}

/** Calls the agent from a fresh process, after `setUp` has run there. */
async function call(url, env, setUp = "") {
  const script = `${setUp}
    const { connect } = await import("toolnexus-gen");
    await connect(${JSON.stringify(url)}).then((desk) => desk.helloWorld("hi")).then(({ text }) => console.log(text), (error) => console.log(error.message));`;
  const cleared = { http_proxy: undefined, https_proxy: undefined, no_proxy: undefined, NO_PROXY: "" };
  return (await node(["main.js"], { cwd: project({ "main.js": script }), env: { ...cleared, ...env } })).stdout.trim();
}

it.each([
  ["alone", ""],
  ["after the application has used fetch", 'await fetch("data:,");'],
])("goes through the proxy that the environment names, %s", async (_, setUp) => {
  const [proxy, agent] = [await startProxy(), await sdkAgent()];
  expect(await call(agent.url, { HTTP_PROXY: proxy.url }, setUp)).toBe("echo: hi");
  expect(proxy.seen).toContain("POST");
});

it("takes a proxy with no scheme, beside an empty variable in the other case", async () => {
  const [proxy, agent] = [await startProxy(), await sdkAgent()];
  expect(await call(agent.url, { http_proxy: "", HTTP_PROXY: new URL(proxy.url).host })).toBe("echo: hi");
  expect(proxy.seen).toContain("POST");
});

it("names a proxy variable that is no address, without showing it", async () => {
  const message = await call((await sdkAgent()).url, { HTTP_PROXY: "http://me:hunter22@127.0.0.1:port" });
  expect(message).toBe("HTTPS_PROXY or HTTP_PROXY is not an address such as http://proxy.example:3128.");
});

it("goes around the proxy for a host in NO_PROXY", async () => {
  const [proxy, agent] = [await startProxy(), await sdkAgent()];
  expect(await call(agent.url, { HTTP_PROXY: proxy.url, NO_PROXY: "example.com,127.0.0.1" })).toBe("echo: hi");
  expect(proxy.seen).toEqual([]);
});

it("uses an agent that the application gave interceptors before the environment's proxy", async () => {
  const [named, agent] = [await startProxy(), await sdkAgent()];
  const setUp = `const undici = (await import("node:module")).createRequire(${JSON.stringify(join(root, "x.js"))})("undici");
    undici.setGlobalDispatcher(new undici.Agent().compose((dispatch) => (options, handler) => dispatch(options, handler)));`;
  expect(await call(agent.url, { HTTP_PROXY: named.url }, setUp)).toBe("echo: hi");
  expect(named.seen).toEqual([]);
});

it("uses the application's own dispatcher before the environment's proxy", async () => {
  const [own, named, agent] = [await startProxy(), await startProxy(), await sdkAgent()];
  const setUp = `const undici = (await import("node:module")).createRequire(${JSON.stringify(join(root, "x.js"))})("undici");
    undici.setGlobalDispatcher(new undici.ProxyAgent("${own.url}"));`;
  expect(await call(agent.url, { HTTP_PROXY: named.url }, setUp)).toBe("echo: hi");
  expect([own.seen.length > 0, named.seen]).toEqual([true, []]);
});

describe.skipIf(spawnSync("openssl", ["version"]).status !== 0)("an agent with a private certificate", () => {
  async function secureAgent() {
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(tempDir(), name));
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1`;
    execFileSync("openssl", [...args.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
    const server = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) });
    const url = `https://127.0.0.1:${await listening(server)}`;
    server.on("request", sdkApp(url));
    return { url, cert };
  }

  it.each([
    ["node:http", ""],
    ["undici", 'await fetch("data:,");'],
  ])("is refused with the way to trust it, and called once it is trusted, over %s", async (_, setUp) => {
    const { url, cert } = await secureAgent();
    expect(await call(url, {}, setUp)).toMatch(/Cannot reach.*NODE_EXTRA_CA_CERTS/);
    expect(await call(url, { NODE_EXTRA_CA_CERTS: cert }, setUp)).toBe("echo: hi");
  });

  it("is called through HTTPS_PROXY once it is trusted", async () => {
    const [proxy, { url, cert }] = [await startProxy(), await secureAgent()];
    expect(await call(url, { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy.url })).toBe("echo: hi");
    expect(new Set(proxy.seen)).toEqual(new Set(["CONNECT"]));
  });
});
