import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { build } from "rolldown";
import { bearerAuth, createToolkit, defineSkill } from "toolnexus-gen";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../support/http.js";
import { node, root, tempDir } from "../support/project.js";

async function operatedHandler() {
  const toolkit = await createToolkit({
    skills: [defineSkill({ name: "greet", description: "Greets.", run: () => "Hello." })],
  });
  const handler = toolkit.handler({ a2a: {}, operator: { auth: bearerAuth({ ada: "ada-token" }) } });
  onTestFinished(() => handler.stop().then(() => toolkit.close()));
  return handler;
}

const MOUNTS = {
  Express: (handler) => listen(express().use("/agent", handler)),
  Hono: (handler) => listen(getRequestListener(new Hono().mount("/agent", handler.fetch).fetch)),
  async Fastify(handler) {
    const app = Fastify({ forceCloseConnections: true }).register(handler.fastify, { prefix: "/agent" });
    onTestFinished(() => app.close());
    return app.listen({ host: "127.0.0.1", port: 0 });
  },
};

test.each(Object.keys(MOUNTS))("the page, its files and a try are served under a prefix in %s", async (name) => {
  const url = await MOUNTS[name](await operatedHandler());
  const page = await fetch(`${url}/agent/operator`);
  expect(page.url).toBe(`${url}/agent/operator/index.html`);
  expect(Object.fromEntries(page.headers)).toMatchObject({
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": expect.stringMatching(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/),
    "referrer-policy": "no-referrer",
  });
  const links = [...(await page.text()).matchAll(/(?:src|href)="(.*?)"/g)].map(([, link]) => new URL(link, page.url));
  const files = await Promise.all(links.map((link) => fetch(link)));
  const types = files.map(({ headers }) => headers.get("content-type").split(";")[0]);
  expect(new Set(types)).toEqual(new Set(["image/svg+xml", "text/javascript", "text/css"]));
  const tried = await fetch(new URL("api/targets/skill%3Agreet/try", page.url), {
    method: "POST",
    headers: { authorization: "Bearer ada-token", "content-type": "application/json" },
    body: '{"input":"hi"}',
  });
  expect(await tried.text()).toContain('data: {"type":"done","ok":true,"output":"Hello."');
});

test("nothing but the page's files is served, and no link is taken where none was made", async () => {
  const url = await listen(await operatedHandler());
  for (const path of ["..%2f..%2fpackage.json", "assets", "index.html/x"]) {
    expect((await fetch(`${url}/operator/${path}`)).status).toBe(404);
  }
  expect((await fetch(`${url}/operator/`, { method: "POST" })).status).toBe(405);
  expect((await fetch(`${url}/operator/session`, { method: "POST" })).status).toBe(404);
});

test("the CommonJS build serves the page", async () => {
  const program = `(async () => {
    const { createToolkit, bearerAuth } = require(${JSON.stringify(join(root, "dist/cjs/index.cjs"))});
    const server = await (await createToolkit()).serve(0, { operator: { auth: bearerAuth({ ada: "ada-token" }) } });
    console.log(await (await fetch(server.url + "/operator/")).text());
    await server.stop();
  })()`;
  expect((await node(["-e", program])).stdout).toContain("<title>");
});

test("a bundle that was deployed without the package is told what to add", async () => {
  const cwd = tempDir();
  const file = join(cwd, "bundle.mjs");
  await build({ input: join(root, "runtime/core/dist.ts"), platform: "node", output: { file } });
  const { stderr } = await node(["-e", 'import("./bundle.mjs").then(({ distPath }) => distPath("console"))'], { cwd });
  expect(stderr).toContain('In Next.js, list it in "outputFileTracingIncludes".');
});
