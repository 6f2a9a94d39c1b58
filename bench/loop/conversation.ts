// Asks in one long stored conversation.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "toolnexus-gen";
import { expose } from "../harness.ts";

const [url, dir = ""] = process.argv.slice(2);
const client = createClient({ baseUrl: `${url}/brief`, model: "m", store: dir ? `file:${dir}` : "memory" });
let turns = 0;

expose({
  /** Makes the conversation `length` turns long, with one save in place of that many asks. */
  async grow(length: number) {
    const { version, state } = await client.store.load("long");
    const append = Array.from({ length: length - turns }, (_, i) => [
      { role: "user", content: `Remember item ${i}.` },
      { role: "assistant", content: "Noted." },
    ]).flat();
    await client.store.save("long", { version, append, state });
    turns = length;
  },
  async ask(times: number) {
    for (let i = 0; i < times; i++) {
      const { messages } = await client.ask(`Remember item ${i}.`, { id: "long" });
      if (messages.length !== ++turns * 2) throw new Error("The conversation lost a message.");
    }
  },
  bytes: () => readdirSync(dir).reduce((sum, name) => sum + statSync(join(dir, name)).size, 0),
});
