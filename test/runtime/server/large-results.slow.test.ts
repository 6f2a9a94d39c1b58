import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { root, tempDir } from "../../support/project.js";
import { hasRedis, startRedis } from "../../support/redis.js";
import { rpc, saying } from "./support.js";

const withRedis = hasRedis("the tests of large results on Redis");
const [COUNT, LENGTH] = [40, 1_600_000];

const SERVER = `
import { setTimeout as sleep } from "node:timers/promises";
import { createToolkit } from "toolnexus-gen";
const [store, way] = process.argv.slice(1);
const large = () => Buffer.alloc(${LENGTH}, "x").toString();
let started = 0;
let open;
const all = new Promise((resolve) => (open = resolve));
const together = () => (++started === ${COUNT} && open(), all.then(() => sleep(1)));
const handler = {
  "at once": async () => large(),
  later: () => together().then(large),
  "as an artifact": (task) => together().then(() => task.artifact(large())).then(() => sleep(20)),
}[way];
const { url } = await (await createToolkit({})).serve("127.0.0.1:0", { a2a: { name: "large", store, handler } });
console.log(url);
`;

test.for([
  ["file", "at once"],
  ["file", "as an artifact"],
  ["redis", "later"],
  ["redis", "as an artifact"],
])("the %s store takes results, given %s, that together outgrow the heap", async ([kind, way], { skip }) => {
  skip(kind === "redis" && !withRedis);
  const redis = kind === "redis" ? await startRedis() : undefined;
  onTestFinished(() => redis?.stop());
  const store = redis?.url ?? `file:${tempDir()}`;
  const flags = ["--max-old-space-size=64", "--max-semi-space-size=1", "--input-type=module", "-e", SERVER, store, way];
  const child = spawn(process.execPath, flags, { cwd: root, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const url = String((await once(child.stdout, "data"))[0]).trim();
  const lengthOfAnswer = async () => {
    const { task } = (await rpc(url, "SendMessage", saying("go", { metadata: undefined }))).result;
    return task.artifacts[0].parts[0].text.length;
  };
  expect(await Promise.all(Array.from({ length: COUNT }, lengthOfAnswer))).toEqual(Array(COUNT).fill(LENGTH));
});
