// The whole command beside `mcporter emit-ts` and an empty process, and the compiler's time on what it writes.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { compile } from "json-schema-to-typescript";
import { command, interleave, quick, type Row, root, scratch, timeNode } from "../harness.js";
import { tools } from "./tools.js";

const server = join(import.meta.dirname, "server.js");
const floorScript = join(import.meta.dirname, "floor.js");
const mcporter = join(import.meta.dirname, "../node_modules/mcporter/dist/cli.js");
const count = (n: number) => n.toLocaleString("en");

/** Runs the command in a folder with no earlier output, and checks that `file` has `expected`. */
async function generate(cwd: string, args: string[], file: string, expected: string, memory = false) {
  rmSync(join(cwd, "generated"), { recursive: true, force: true });
  const run = await timeNode([command, ...args], { cwd, memory });
  assert.ok(readFileSync(join(cwd, "generated", file), "utf8").includes(expected));
  return run;
}

function fromServer(cwd: string, size: number, memory = false) {
  return generate(cwd, ["--", process.execPath, server, `${size}`], "records.ts", `findRecords${size - 1}:`, memory);
}

async function besideMcporter(size: number, times: number): Promise<Row[]> {
  const cwd = scratch();
  const records = { command: process.execPath, args: [server, `${size}`] };
  writeFileSync(join(cwd, "mcporter.json"), JSON.stringify({ mcpServers: { records }, imports: [] }));
  const { ours, floor, theirs } = await interleave({
    ours: async () => (await fromServer(cwd, size)).ms,
    async floor() {
      const { ms } = await timeNode([floorScript, server, `${size}`], { cwd });
      assert.ok(readFileSync(join(cwd, "tools.json"), "utf8").includes(`find_records_${size - 1}`));
      return ms;
    },
    async theirs() {
      const flags = ["--mode", "client", "--include-optional", "--out", "client.ts"];
      const { ms } = await timeNode([mcporter, "--config", "mcporter.json", "emit-ts", "records", ...flags], { cwd });
      assert.ok(readFileSync(join(cwd, "client.ts"), "utf8").includes(`find_records_${size - 1}`));
      return ms;
    },
  });
  const common = { unit: "ms", beside: "mcporter emit-ts", theirs };
  return [
    { work: `generate, whole command, ${count(size)} tools`, ours, ...common, goal: { times } },
    { work: `the floor: a bare script that saves the ${count(size)} tools`, ours: floor, ...common },
  ];
}

async function growth(): Promise<Row[]> {
  const cwd = scratch();
  const perTool = (size: number) => async () => ((await fromServer(cwd, size)).ms / size) * 1000;
  const figures = await interleave({ ours: perTool(10_000), theirs: perTool(1000) }, 1);
  return [
    {
      work: "generate 1,000 tools, peak memory",
      unit: "MB",
      ours: (await fromServer(cwd, 1000, true)).mb,
      goal: { under: 150 },
    },
    {
      work: "generate 10,000 tools, time per tool",
      unit: "µs",
      beside: "the same at 1,000",
      ...figures,
      goal: { times: 1 },
    },
  ];
}

async function besideEmptyProcess(): Promise<Row[]> {
  const cwd = scratch();
  const skills = Array.from({ length: 10 }, (_, i) => ({
    id: `skill-${i}`,
    name: `Skill ${i}`,
    description: "Does a thing.",
  }));
  const host = createServer((_, response) => response.end(JSON.stringify({ name: "desk", url: "/a2a", skills })));
  await once(host.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(host.address() as AddressInfo).port}/.well-known/agent-card.json`;
  writeFileSync(join(cwd, "empty.mjs"), "");
  const { card, offline, theirs } = await interleave(
    {
      card: async () => (await generate(cwd, [url], "desk.ts", "skill9:")).ms,
      async offline() {
        rmSync(join(cwd, "generated/desk.ts"));
        const { ms } = await timeNode([command], { cwd });
        assert.ok(readFileSync(join(cwd, "generated/desk.ts"), "utf8").includes("skill9:"));
        return ms;
      },
      theirs: async () => (await timeNode(["empty.mjs"], { cwd })).ms,
    },
    quick ? 3 : 11,
  );
  host.close();
  const common = { unit: "ms", beside: "an empty Node process", theirs, goal: { plus: 100 } };
  return [
    { work: "generate from a card's URL", ours: card, ...common },
    { work: "regenerate offline", ours: offline, ...common },
  ];
}

/** The same client as a user would put it together from json-schema-to-typescript's types. */
async function rivalModule(size: number): Promise<string> {
  const options = { bannerComment: "", format: false, additionalProperties: false };
  const types = new Map<string, string>();
  const methods: string[] = [];
  for (const [i, { description, inputSchema, outputSchema }] of tools(size).entries()) {
    const texts = [await compile(inputSchema as never, `Input${i}`, options)];
    if (outputSchema) texts.push(await compile(outputSchema as never, `Output${i}`, options));
    // Each call repeats the shared definition, which is kept once.
    for (const text of texts.join("").split(/^(?=export )/m))
      types.set(/^export \w+ (\w+)/.exec(text)?.[1] ?? "", text);
    methods.push(
      `/** ${description} */\nfindRecords${i}(input: Input${i}): Promise<{ data: ${outputSchema ? `Output${i}` : "unknown"} }>;`,
    );
  }
  return `${[...types.values()].join("")}\nexport interface Client {\n${methods.join("\n")}\n}\nexport declare function createRecordsClient(): Client;\n`;
}

async function typeCheck(size: number): Promise<Row[]> {
  const cwd = scratch();
  await fromServer(cwd, size);
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  writeFileSync(join(cwd, "rival.ts"), await rivalModule(size));
  const calls = Array.from({ length: 50 }, (_, i) => {
    return `export const id${i} = (await client.findRecords${i * 2}({ query: "x", tree: { label: "y" } })).data.rows[0]?.id;`;
  });
  const caller = (from: string) =>
    `import { createRecordsClient } from "./${from}.js";\nconst client = createRecordsClient();\n${calls.join("\n")}`;
  for (const [name, text] of Object.entries({
    ours: caller("generated/records"),
    theirs: caller("rival"),
    floor: "",
  })) {
    writeFileSync(join(cwd, `${name}.ts`), text);
    const compilerOptions = {
      ...{ strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", target: "es2023" },
      ...{ types: ["node"], typeRoots: [join(root, "node_modules/@types")] },
    };
    writeFileSync(join(cwd, `${name}.json`), JSON.stringify({ compilerOptions, files: [`${name}.ts`] }));
  }
  const rows: Row[] = [];
  for (const [version, folder] of Object.entries({ 5: "typescript", 7: "typescript7" })) {
    const tsc = (name: string) => async () =>
      (await timeNode([join(root, "node_modules", folder, "bin/tsc"), "-p", `${name}.json`], { cwd })).ms;
    const work = `type-check a ${count(size)}-tool client and a caller, TypeScript ${version}`;
    const contenders = { ours: tsc("ours"), theirs: tsc("theirs"), floor: tsc("floor") };
    const { ours, theirs, floor } = await interleave(contenders);
    const common = { unit: "ms", beside: "json-schema-to-typescript's types", theirs };
    rows.push(
      { work, ours, ...common, goal: { times: 1 } },
      { work: `the floor: an empty file, TypeScript ${version}`, ours: floor, ...common },
    );
  }
  return rows;
}

export default async function (): Promise<Row[]> {
  return [
    ...(await besideMcporter(10, 2)),
    ...(await besideMcporter(100, 2)),
    ...(await besideMcporter(1000, 3)),
    ...(await growth()),
    ...(await besideEmptyProcess()),
    ...(await typeCheck(1000)),
  ];
}
