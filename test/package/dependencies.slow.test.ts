import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { build } from "rolldown";
import { expect, it } from "vitest";
import { undiciWithoutHttp2 } from "../../scripts/plugins.js";
import { fakeServer } from "../support/http.js";
import { node, project, root } from "../support/project.js";
import { importsOf, manifest, targetsOf } from "./support.js";

const dependencies = Object.keys(manifest.dependencies);
const installed = [...dependencies, ...Object.keys(manifest.peerDependencies)];

/** The packages that the shipped scripts and declarations import, from any entry. */
function importedPackages() {
  const entries = targetsOf([manifest.exports, manifest.bin]).filter((path) => !path.endsWith(".json"));
  const files = new Set(entries.map((path) => join(root, path)));
  const packages = new Set();
  for (const file of files) {
    for (const { id } of importsOf(file)) {
      if (id.startsWith("."))
        files.add(join(dirname(file), /\.m?ts$/.test(file) ? id.replace(/(m?)js$/, "d.$1ts") : id));
      else if (!isBuiltin(id) && !id.startsWith("node:")) packages.add(id.match(/^(@[^/]+\/)?[^/]+/)[0]);
    }
  }
  return [...packages];
}

it("the package imports all that is installed with it, and nothing else", () => {
  expect(importedPackages().sort()).toEqual(installed.toSorted());
});

it("what is bundled is not also installed, and has its licence", () => {
  // The build writes one notice for each package that a file of went into dist/.
  const text = readFileSync(join(root, "dist/LICENSES.txt"), "utf8");
  const bundled = Array.from(text.matchAll(/^(\S+) \d+\.\d+\.\S+ \((.*)\)$/gm), ([, name, licence]) => ({
    name,
    licence,
  }));
  expect(bundled.map(({ name }) => name)).toEqual(expect.arrayContaining(["@modelcontextprotocol/client", "undici"]));
  expect(bundled.filter(({ name }) => installed.includes(name))).toEqual([]);
  expect(bundled.filter(({ licence }) => !/^(MIT|ISC|Apache-2\.0|BSD-[23]-Clause)$/.test(licence))).toEqual([]);
});

it("the build fails where a library lacks an import that a plugin replaces", async () => {
  const input = join(project({ "main.js": "export {};" }), "main.js");
  await expect(build({ input, write: false, plugins: [undiciWithoutHttp2()] })).rejects.toThrow("imports node:http2");
});

it("the bundled undici fetches a page, directly and through a proxy", async () => {
  const page = (text) => fakeServer((_, response) => response.setHeader("content-type", "text/html").end(text));
  const [site, proxy] = [await page("<p>Direct</p>"), await page('{"openapi":"3.1.0","info":{"title":"Proxied"}}')];
  const cwd = project({
    "main.js": `import { createToolkit } from "toolnexus-gen";
      import { discover } from "toolnexus-gen/generator";
      const toolkit = await createToolkit({ builtins: { tools: ["webfetch"], allowPrivate: true } });
      console.log((await toolkit.execute("webfetch", { url: "${site.url}" })).output);
      process.env.http_proxy = "${proxy.url}";
      console.log((await discover({ url: "${site.url}/api.json" })).contract.title);`,
  });
  const env = { http_proxy: "", HTTP_PROXY: "", no_proxy: "", NO_PROXY: "" };
  expect(await node(["main.js"], { cwd, env })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Direct.*Proxied/s),
  });
});
