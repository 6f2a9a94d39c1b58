import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, root, tsc, tsx } from "../../support/project.js";

test("the example runs", async () => {
  expect(await tsx(["examples/loop/run.ts"])).toEqual({
    code: 0,
    stderr: "",
    stdout: 'approval: refund {"order":"A-17","euros":40}\nRefunded 40 euros for A-17. (100 tokens)\n',
  });
});

test("data has the schema's type once a run is done, and AI SDK models fit", async () => {
  const code = `
    import { openai } from "@ai-sdk/openai";
    import { openai as older } from "ai-sdk-openai-2";
    import { createClient, subAgent } from "toolnexus-gen";
    import { z } from "zod";

    createClient({ model: older("m") });
    const client = createClient({ model: openai("m"), hooks: { beforeTool: ({ name }) => (name ? { deny: "No." } : undefined) } });
    const outputSchema = z.object({ city: z.string() });
    const result = await client.run("Go.", { outputSchema });
    // @ts-expect-error It may not be done.
    result.data.city;
    if (result.status === "done") result.data.city satisfies string;
    // @ts-expect-error There is no such key.
    if (result.status === "done") result.data.town;
    if (result.status === "pending") await client.resume(result.id, { answers: {} });
    for await (const event of client.stream("Go.", { id: "c", outputSchema })) {
      if (event.type === "done") event.result.data?.city satisfies string | undefined;
    }
    const listed = await subAgent("a", { does: "x" }).run("Go.", { outputSchema: { type: "array", items: { type: "number" } } });
    listed.data satisfies number[] | undefined;
    // @ts-expect-error A plain run has no conversation.
    await client.run("Go.", { id: "c" });`;
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: ["node"] };
  const dir = project({ "main.ts": code, "tsconfig.json": { compilerOptions } });
  for (const name of ["@ai-sdk", "ai-sdk-openai-2"]) {
    symlinkSync(join(root, "node_modules", name), join(dir, "node_modules", name), "junction");
  }
  expect(await tsc(7, ["-p", dir])).toMatchObject({ code: 0, stdout: "" });
});
