// One toolkit serves a skill, and another calls it as an ordinary tool.
import { join } from "node:path";
import { agent, createClient, createToolkit } from "toolnexus-gen";
import { stubModel } from "./stub-model.js";

const model = await stubModel("TRANSCRIBED");
const client = createClient({ baseUrl: model.baseUrl, style: "openai", model: "test-model", apiKey: "test-key" });

const served = await createToolkit({ skillsDir: join(import.meta.dirname, "skills") });
const server = await served.serve("127.0.0.1:0", { client, a2a: { name: "video-desk", skills: ["hello-world"] } });

const caller = await createToolkit({ agents: [agent(`${server.url}/.well-known/agent-card.json`, { pollEvery: 10 })] });
const result = await caller.execute("video-desk_hello-world", { task: "do it" });
console.log(caller.get("video-desk_hello-world")?.source, "|", result.output, "|", result.metadata.state);

await caller.close();
await server.stop();
await served.close();
model.close();
