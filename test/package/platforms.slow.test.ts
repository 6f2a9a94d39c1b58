import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build as esbuild } from "esbuild";
import { createToolkit, defineSkill, defineTool } from "toolnexus-gen";
import { build as vite } from "vite";
import { describe, expect, it, onTestFinished } from "vitest";
import { sdkAgent } from "../support/a2a-peers.js";
import { chromiumPath, launchChromium } from "../support/chromium.js";
import { listen } from "../support/http.js";
import { linkedApi } from "../support/linked-api.js";
import { cli, node, project, root } from "../support/project.js";

const LOADED_LATER = /(^|\/)(schema-checks|tap|locate)-[^/]*$/;

/** Each gives the code that a page loads at its start. */
const bundlers = {
  async esbuild(cwd, splitting = false) {
    const options = {
      absWorkingDir: cwd,
      entryPoints: ["main.ts"],
      bundle: true,
      minify: true,
      format: "esm",
      write: false,
      splitting,
      outdir: "out",
    };
    const { outputFiles, warnings } = await esbuild({ ...options, platform: "browser", logLevel: "silent" });
    expect(warnings).toEqual([]);
    return outputFiles
      .filter(({ path }) => !LOADED_LATER.test(path))
      .map(({ text }) => text)
      .join("");
  },
  async vite(cwd, codeSplitting = false) {
    const warnings = [];
    const rolldownOptions = {
      input: join(cwd, "main.ts"),
      output: { codeSplitting },
      onwarn: ({ message }) => warnings.push(message),
    };
    const { output } = await vite({
      root: cwd,
      configFile: false,
      logLevel: "silent",
      build: { write: false, rolldownOptions },
    });
    expect(warnings).toEqual([]);
    return output
      .filter(({ fileName }) => !LOADED_LATER.test(fileName))
      .map(({ code }) => code)
      .join("");
  },
};

/** What the page at `url` leaves in its global `result`. */
async function resultInChromium(url) {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);
  return page.evaluate("result");
}

describe.each(Object.keys(bundlers))("bundled by %s", (bundler) => {
  it("an A2A client loads under 36 kB gzipped until it meets a schema, and is under 41 kB as one file", async () => {
    const cwd = project({
      "main.ts":
        'import { createVideoDeskClient } from "./generated/index.js"; globalThis.desk = createVideoDeskClient();',
    });
    await cli([(await sdkAgent()).url], { cwd });
    expect(gzipSync(await bundlers[bundler](cwd, true)).length).toBeLessThan(36_000);
    expect(gzipSync(await bundlers[bundler](cwd)).length).toBeLessThan(41_000);
  });

  it("one call of an API whose schemas are all linked is under 60 kB gzipped with --slim, and twice that without", async () => {
    const cwd = project({
      "shop.json": linkedApi(800),
      "main.ts": 'import { createShopClient } from "./generated/index.js"; globalThis.shop = createShopClient();',
    });
    await cli(["shop.json", "--only", "get0"], { cwd });
    expect(gzipSync(await bundlers[bundler](cwd)).length).toBeGreaterThan(120_000);
    await cli(["shop.json", "--only", "get0", "--slim"], { cwd });
    expect(gzipSync(await bundlers[bundler](cwd)).length).toBeLessThan(60_000);
  });

  it.skipIf(!chromiumPath)(
    "clients of all three kinds call serve() from Chromium, streamed",
    { timeout: 120_000 },
    async () => {
      let script;
      const site = await listen(({ url }, response) => {
        response.setHeader("content-type", url === "/" ? "text/html" : "text/javascript");
        response.end(url === "/" ? '<script type="module" src="/main.js"></script>' : script);
      });
      // The skill ends only after the page has seen its first chunk, which a buffered reply would never allow.
      let release;
      const tell = defineSkill({
        name: "tell",
        description: "Tells a story.",
        async run({ task: topic }, task) {
          task.write(`Once ${topic} `);
          await new Promise((resolve) => {
            release = resolve;
          });
          task.write(`had ${task.files[0].bytes.join()}`);
        },
      });
      const go = defineTool({ name: "go", description: "Goes on.", run: () => release() ?? "going" });
      const toolkit = await createToolkit({ skills: [tell], extraTools: [go] });
      const routes = {
        "GET /ping": (_, response) => response.setHeader("content-type", "application/json").end('{"pong":true}'),
      };
      const server = await toolkit.serve("127.0.0.1:0", {
        a2a: { name: "teller" },
        mcp: { name: "lever" },
        cors: [site],
        routes,
      });
      onTestFinished(() => server.stop());

      const responses = {
        200: { description: "Up", content: { "application/json": { schema: { type: "object", required: ["pong"] } } } },
      };
      const cwd = project({
        "api.json": {
          openapi: "3.1.0",
          info: { title: "api" },
          servers: [{ url: server.url }],
          paths: { "/ping": { get: { operationId: "ping", responses } } },
        },
        "main.ts": `import { createApiClient, createLeverClient, createTellerClient } from "./generated/index.js";
        globalThis.result = (async () => {
          const seen = [];
          for await (const event of createTellerClient().tell.stream("a fox", { files: [{ bytes: new Uint8Array([1, 255]) }] })) {
            if (event.type === "text" && seen.push(event.text) === 1) seen.push((await createLeverClient().go()).text);
          }
          return [...seen, (await createApiClient().ping()).data];
        })();`,
      });
      expect((await cli([server.url, `${server.url}/mcp`, "api.json", "--slim"], { cwd })).stderr).toBe("");
      script = await bundlers[bundler](cwd);

      expect(await resultInChromium(site)).toEqual(["Once a fox ", "going", "had 1,255", { pong: true }]);
    },
  );
});

it("can be loaded with require(), at every entry point", async () => {
  const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const names = Object.keys(exports).map((path) => path.replace(".", "toolnexus-gen"));
  const script = `for (const name of ${JSON.stringify(names)}) require(name);
    require("toolnexus-gen").connect(process.argv[2]).then((desk) => desk.helloWorld("hi")).then(({ text }) => console.log(text));`;
  const result = await node(["main.cjs", (await sdkAgent()).url], { cwd: project({ "main.cjs": script }) });
  expect(result).toMatchObject({ code: 0, stdout: "echo: hi\n" });
});
