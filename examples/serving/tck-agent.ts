// The agent that the A2A Technology Compatibility Kit expects. The kit picks a scenario by the start of a message's id.
//   tsx examples/serving/tck-agent.ts [HOST:PORT] [URI of an extension to require]
import { setTimeout as sleep } from "node:timers/promises";
import { createToolkit, defineSkill, type TaskHandler } from "toolnexus-gen";

const [addr = "127.0.0.1:9999", extension] = process.argv.slice(2);
const file = { name: "output.txt", mediaType: "text/plain" };
const inlineFile: TaskHandler = (task) => task.done({ files: [{ ...file, bytes: Buffer.from("tck") }] });

const scenarios: Record<string, TaskHandler> = {
  "tck-complete-task": (task) => task.done(undefined, { message: "Hello from TCK" }),
  "tck-artifact-text": () => "Generated text content",
  "tck-artifact-file": inlineFile,
  "tck-artifact-file-url": (task) => task.done({ files: [{ ...file, url: "https://example.com/output.txt" }] }),
  "tck-artifact-data": (task) => task.done({ data: { key: "value", count: 42 } }),
  "tck-message-response": (task) => task.reply("Direct message response"),
  "tck-input-required": (task) => task.ask("What next?"),
  "tck-reject-task": (task) => task.reject("rejected"),
  "tck-stream-001": () => "Stream hello from TCK",
  "tck-stream-002": () => undefined,
  "tck-stream-003": () => "Stream task lifecycle",
  "tck-stream-ordering-001": () => "Ordered output",
  "tck-stream-artifact-text": () => "Streamed text content",
  "tck-stream-artifact-file": inlineFile,
  "tck-stream-artifact-chunked"(task) {
    const id = task.artifact("chunk-1 ", { lastChunk: false });
    task.artifact("chunk-2", { id, append: true, lastChunk: true });
  },
  "test-resubscribe-message-id": (task) => sleep(4000, undefined, { signal: task.signal }),
};
const longestFirst = Object.entries(scenarios).sort(([a], [b]) => b.length - a.length);

const toolkit = await createToolkit({
  skills: [defineSkill({ name: "scenarios", description: "Plays the scenario that a message's id names." })],
});
const server = await toolkit.serve(addr, {
  // The kit sends no credentials, and the extended card is for callers who are named.
  auth: () => "tck",
  a2a: {
    name: "tck-agent",
    protocol: "1.0",
    push: { allowPrivate: ["127.0.0.1"] },
    extendedCard: true,
    extensions: extension ? [{ uri: extension, required: true }] : [],
    handler(task) {
      const scenario = longestFirst.find(([prefix]) => task.message.messageId.startsWith(prefix));
      return scenario ? scenario[1](task) : "Done.";
    },
  },
});
console.log(server.url);
