import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { sdkAgent } from "../support/a2a-peers.js";
import { everything } from "../support/mcp-peers.js";
import { node, root, tempDir, writeFiles } from "../support/project.js";

const run = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd, maxBuffer: 1 << 26 });

/** The repository's files as they stand, in a folder of their own, so that packing leaves this `dist/` alone. */
async function copyOfRepository() {
  const dir = tempDir();
  const { stdout } = await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of stdout.split("\0"))
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(dir, file));
  return dir;
}

const sources = {
  async "npm pack"() {
    const dir = await copyOfRepository();
    symlinkSync(join(root, "node_modules"), join(dir, "node_modules"), "junction");
    const { stdout } = await run(dir, "npm", "pack", "--silent");
    return join(dir, stdout.trim().split("\n").at(-1));
  },
  async "a git URL"() {
    const dir = await copyOfRepository();
    await run(dir, "git", "init", "-q");
    await run(dir, "git", "add", ".");
    await run(dir, "git", "-c", "user.name=test", "-c", "user.email=test@test.example", "commit", "-qm", "Copy");
    return `git+${pathToFileURL(dir)}`;
  },
};

const api = `openapi: 3.1.0
info: { title: Pets, version: "1" }
paths:
  /pets/{id}:
    get:
      operationId: getPet
      parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
      responses: { "204": { description: Found } }
`;

// These need the npm registry, which the README's test command does not ask for.
it.skipIf(!process.env.TEST_INSTALL)(
  "a production install takes under 30 MB of disk",
  { timeout: 900_000 },
  async () => {
    const cwd = tempDir();
    writeFiles(cwd, { "package.json": {} });
    await run(cwd, "npm", "install", "--omit=dev", await sources["npm pack"]());
    const { stdout } = await run(cwd, "du", "-sk", "node_modules");
    expect(Number.parseInt(stdout, 10) * 1024).toBeLessThan(30_000_000);
  },
);

describe.skipIf(!process.env.TEST_INSTALL)("installed beside TypeScript 7", () => {
  it.each(Object.keys(sources))(
    "from %s, the command runs and its output calls live peers",
    { timeout: 900_000 },
    async (how) => {
      const [agent, cwd] = [await sdkAgent(), tempDir()];
      const compilerOptions = {
        strict: true,
        module: "nodenext",
        target: "es2022",
        types: ["node"],
        outDir: "out",
        rootDir: ".",
      };
      writeFiles(cwd, {
        "package.json": { type: "module" },
        "tsconfig.json": { compilerOptions },
        "pets.yaml": api,
        "main.ts": `import { createToolkit } from "toolnexus-gen";
        import { mock } from "toolnexus-gen/testing";
        import { createDemoClient, createVideoDeskClient, pets } from "./generated/index.js";
        await using demo = createDemoClient();
        const toolkit = await createToolkit({ extraTools: demo.$tools() });
        await mock(pets.contract).getPet({ id: 1 });
        console.log((await createVideoDeskClient().helloWorld("hi")).text, (await toolkit.execute("demo_echo", { message: "ho" })).output);`,
      });
      await run(cwd, "npm", "install", await sources[how](), "typescript@7", "@types/node@20");
      const generate = (...args) => run(cwd, "npx", "--no", "--", "toolnexus-gen", ...args);
      await generate(agent.cardUrl, "pets.yaml", "--verify");
      await generate("--name", "demo", "--", everything.command, ...everything.args);
      await generate("check");
      expect(await node(["node_modules/typescript/bin/tsc"], { cwd })).toMatchObject({ code: 0, stdout: "" });
      expect((await node(["out/main.js"], { cwd })).stdout).toBe("echo: hi Echo: ho\n");
      expect(readFileSync(join(cwd, "node_modules/toolnexus-gen/dist/LICENSES.txt"), "utf8")).toContain("undici");
    },
  );
});
