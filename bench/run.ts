// `npm run bench -- [topic]... [--quick] [--write]`. With `--write`, the tables of those topics in
// docs/performance.md are replaced.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { linkPackage, quick, type Row, root } from "./harness.ts";

const here = import.meta.dirname;
const page = join(root, "docs/performance.md");
const named = process.argv.slice(2).filter((argument) => !argument.startsWith("--"));
const topics = named.length > 0 ? named : readdirSync(here).filter((name) => existsSync(join(here, name, "index.ts")));
const write = process.argv.includes("--write");
if (write && quick) throw new Error("Figures from --quick are not for the manual.");

const figure = (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

function line({ work, unit, ours, beside, theirs, higher, goal }: Row): string {
  const ratio = theirs === undefined ? undefined : higher ? ours / theirs : theirs / ours;
  let verdict = "";
  if (goal) {
    const [words, met] =
      "times" in goal
        ? [`${goal.times}x`, (ratio ?? 0) >= goal.times]
        : "plus" in goal
          ? [`at most ${goal.plus} more`, ours <= (theirs ?? 0) + goal.plus]
          : "over" in goal
            ? [`at least ${goal.over}`, ours >= goal.over]
            : [`under ${goal.under}`, ours < goal.under];
    verdict = `${words}: ${met ? "met" : "**not met**"}`;
  }
  const cells = [work, `${figure(ours)} ${unit}`, beside, theirs === undefined ? "" : `${figure(theirs)} ${unit}`];
  const shown = ratio === undefined || (goal && "plus" in goal) ? "" : `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`;
  return `| ${[...cells, shown, verdict].join(" | ")} |`;
}

function replaceSection(name: string, content: string): void {
  const section = new RegExp(`(<!-- ${name} -->\\n)[^]*?(<!-- /${name} -->)`);
  const text = readFileSync(page, "utf8");
  if (!section.test(text)) throw new Error(`docs/performance.md has no section for ${name}.`);
  writeFileSync(
    page,
    text.replace(section, (_, start, end) => `${start}${content}\n${end}`),
  );
}

linkPackage(here);
for (const topic of topics) {
  const rows: Row[] = await (await import(`./${topic}/index.ts`)).default();
  const head = ["| work | toolnexus-gen | beside | theirs | ratio | goal |", "| --- | --: | --- | --: | --: | --- |"];
  const table = [...head, ...rows.map(line)].join("\n");
  console.log(`\n${topic}\n${table}`);
  if (write) replaceSection(topic, table);
}
if (write) {
  const memory = Math.round(totalmem() / 2 ** 30);
  const hardware = `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${memory} GiB, ${process.platform}`;
  replaceSection("machine", `Measured on Node ${process.versions.node}, with ${hardware}.`);
}
