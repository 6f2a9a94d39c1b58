import { createToolkit, defineSkill } from "toolnexus-gen";
import * as z from "zod";

const hello = defineSkill({
  name: "hello-world",
  description: "Greets whoever asks.",
  run: ({ task }) => `Hello! You said: ${task}`,
});

const quote = defineSkill({
  name: "quote",
  description: "Prices the editing of a video.",
  inputSchema: z.object({
    minutes: z.number().positive().describe("The length of the footage."),
    quality: z.enum(["hd", "4k"]).default("hd"),
  }),
  outputSchema: z.object({ cents: z.int(), days: z.int() }),
  run: ({ minutes, quality }) => ({
    cents: Math.round(minutes * (quality === "4k" ? 900 : 400)),
    days: Math.ceil(minutes / 30),
  }),
});

/** Serves the agent on a free loopback port. */
export async function serveVideoDesk() {
  const toolkit = await createToolkit({ skills: [hello, quote] });
  return toolkit.serve("127.0.0.1:0", { a2a: { name: "Video Desk", description: "Edits videos." } });
}
