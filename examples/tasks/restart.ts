// A skill asks a question, its server is restarted, and the caller's answer still finishes the task.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, createToolkit, defineSkill, InputRequiredError } from "toolnexus-gen";
import { z } from "zod";

const book = defineSkill({
  name: "book",
  description: "Books a table.",
  inputSchema: z.object({ guests: z.number() }),
  outputSchema: z.object({ table: z.number(), guests: z.number(), time: z.string() }),
  run({ guests }, task) {
    if (!task.resumed) return task.ask("At what time?", { state: 12 });
    return { table: Number(task.resumed.state), guests, time: String(task.resumed.answer) };
  },
});

const dir = await mkdtemp(join(tmpdir(), "tasks-"));
const toolkit = await createToolkit({ skills: [book] });
const serve = (addr: string) => toolkit.serve(addr, { a2a: { name: "bistro", store: `file:${dir}` } });

const first = await serve("127.0.0.1:0");
const bistro = await connect(first.url);
const question = await bistro.$call("book", { guests: 4 }).catch((error) => error);
if (!(question instanceof InputRequiredError)) throw question;
console.log("asked:", question.reply?.text);

await first.stop();
const second = await serve(new URL(first.url).host);
console.log("booked:", JSON.stringify((await question.respond("19:30")).data));

await Promise.all([bistro.$close(), second.stop(), toolkit.close()]);
await rm(dir, { recursive: true });
