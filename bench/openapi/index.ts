// GitHub's REST description, from the document to types that compile, beside openapi-typescript's own command.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { command, interleave, quick, type Row, root, STRIPE, scratch, timeNode } from "../harness.js";
import { calls, mocks } from "./calls.js";

const DOCUMENT = join(root, "bench/node_modules/@octokit/openapi/generated/api.github.com.json");
const THEIR_COMMAND = join(root, "node_modules/openapi-typescript/bin/cli.js");
const TSC = [join(root, "node_modules/typescript/bin/tsc"), "--noEmit", "--strict", "--skipLibCheck"];
const TSC_OPTIONS = ["--module", "nodenext", "--target", "es2023", "--types", "node"];

// Each caller reads one key of one reply, so that types which say nothing would not pass.
const CALLERS = {
  ours: `import { createGithubClient } from "./generated/github.js";
const { data } = await createGithubClient().reposGet({ owner: "a", repo: "b" });
export const stars: number = data.stargazers_count;
// @ts-expect-error
data.stargazers;`,
  theirs: `import type { operations } from "./github.js";
declare const data: operations["repos/get"]["responses"][200]["content"]["application/json"];
export const stars: number = data.stargazers_count;
// @ts-expect-error
data.stargazers;`,
};

async function generation(): Promise<Row[]> {
  const cwd = scratch();
  copyFileSync(DOCUMENT, join(cwd, "github.json"));
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  for (const [name, text] of Object.entries(CALLERS)) writeFileSync(join(cwd, `${name}.ts`), text);
  const time = async (...args: string[]) => (await timeNode(args, { cwd })).ms;
  const compile = (file: string) =>
    time(...TSC, ...TSC_OPTIONS, "--typeRoots", join(root, "node_modules/@types"), file);
  const rounds = quick ? 1 : 3;

  const generating = await interleave(
    {
      ours() {
        rmSync(join(cwd, "generated"), { recursive: true, force: true });
        return time(command, "github.json", "--name", "github");
      },
      theirs: () => time(THEIR_COMMAND, "github.json", "-o", "github.ts"),
    },
    rounds,
  );
  const compiling = await interleave({ ours: () => compile("ours.ts"), theirs: () => compile("theirs.ts") }, 1);

  const operations = readFileSync(join(cwd, "generated/github.ts"), "utf8").match(/: nexus\.HttpMethod</g)?.length ?? 0;
  if (operations < 1000) throw new Error(`Only ${operations} operations were generated.`);
  const row = { unit: "ms", beside: "openapi-typescript", goal: { times: 0.67 } };
  return [
    { work: `generate GitHub's REST API (${operations} operations), whole command`, ...generating, ...row },
    {
      work: "the same, and type-check it with a caller",
      ours: generating.ours + compiling.ours,
      theirs: generating.theirs + compiling.theirs,
      ...row,
    },
  ];
}

/** Stripe's schemas all refer to each other, so a change to one is a change to nearly every operation. */
async function linkedCheck(): Promise<Row> {
  const cwd = scratch();
  const document = JSON.parse(readFileSync(STRIPE, "utf8"));
  writeFileSync(join(cwd, "stripe.json"), JSON.stringify(document));
  await timeNode([command, "stripe.json"], { cwd });
  document.components.schemas.address.properties.city.type = "number";
  writeFileSync(join(cwd, "stripe.json"), JSON.stringify(document));
  const check = async () => {
    const { ms, stdout } = await timeNode([command, "check"], { cwd, exitCode: 1 });
    if (!stdout.includes('address.city" changed from')) throw new Error("check did not find the change.");
    return ms;
  };
  const { ours } = await interleave({ ours: check }, quick ? 1 : 3);
  return { work: "check Stripe's API, with one breaking change in a linked schema", unit: "ms", ours };
}

export default async function run(): Promise<Row[]> {
  return [...(await generation()), await linkedCheck(), ...(await calls()), ...(await mocks())];
}
