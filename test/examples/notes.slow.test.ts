import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cli, tsx } from "../support/project.js";
import { copyOfExample } from "./copy.js";

const checkout = () => copyOfExample("notes", [".bin", "@modelcontextprotocol"]);

it("runs on the real servers", async () => {
  expect(await tsx(["run.ts"], { cwd: checkout() })).toEqual({
    code: 0,
    stdout: "indexed: Kettle, Printer\nPrinter: The toner is in the cellar.\n",
    stderr: "",
  });
});

it("passes its own tests where no server is installed", async () => {
  const { code, stdout } = await tsx(["--test-reporter=tap", "index-notes.test.ts"], { cwd: copyOfExample("notes") });
  expect([code, stdout]).toEqual([0, expect.stringContaining("# pass 2\n")]);
});

it("passes `check` as committed, and fails it at the call once a server differs from its snapshot", async () => {
  const cwd = checkout();
  expect(await cli(["check"], { cwd })).toMatchObject({ code: 0, stdout: "files: unchanged\nmemory: unchanged\n" });

  const file = join(cwd, "generated/files.contract.json");
  const snapshot = JSON.parse(readFileSync(file, "utf8"));
  const { output } = snapshot.operations.find(({ name }) => name === "read_text_file");
  output.properties.content.type = "number";
  writeFileSync(file, JSON.stringify(snapshot));
  await cli([], { cwd });

  const { code, stdout } = await cli(["check", "files"], { cwd });
  expect([code, stdout]).toEqual([1, expect.stringMatching(/index-notes\.ts:\d+ +readTextFile\(\)/)]);
});
