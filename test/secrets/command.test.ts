import { join } from "node:path";
import { expect, it } from "vitest";
import { cli, tempDir, writeFiles } from "../support/project.js";
import { echoingPeer, filesIn, leaks, PROTOCOLS, secret, WRITTEN } from "./planted.js";

it.each(Object.keys(PROTOCOLS))(
  "the command writes and prints no secret of a peer that speaks %s",
  async (protocol) => {
    const peers = await Promise.all(Object.keys(WRITTEN).map(() => echoingPeer(protocol)));
    const entries = Object.values(WRITTEN).map((place, i) => [`p${i}`, place(peers[i])]);
    const block = { a2a: "agents", mcp: "mcpServers", http: "apis" }[protocol];
    const cwd = tempDir();
    writeFiles(cwd, { "toolnexus.json": { [block]: Object.fromEntries(entries) } });
    const found = [];
    async function run(status, ...args) {
      const { code, stdout, stderr } = await cli(args, { cwd });
      expect(code, stderr).toBe(status);
      found.push(...leaks(stdout + stderr).map((line) => `${args.join(" ")}: ${line}`));
    }

    await run(0, "toolnexus.json");
    expect(peers.map(({ heard }) => heard.size)).not.toContain(0);
    found.push(...leaks(filesIn(join(cwd, "generated"))));
    await run(1, "call", "p0", "work", "--input", protocol === "a2a" ? '{"task":"go"}' : "{}", "--json");
    for (const peer of peers) peer.mute = true;
    await run(1, "check", "--json");
    expect(found).toEqual([]);
  },
);

it("the command prints no secret from a config file that does not parse", async () => {
  const cwd = tempDir();
  writeFiles(cwd, { "toolnexus.json": `{ "client": { "apiKey": ${secret()} } }`, "api.yaml": `key: [${secret()}\n}` });
  for (const args of [["serve"], ["list", "api.yaml"]]) {
    const { code, stdout, stderr } = await cli(args, { cwd });
    expect([code, leaks(stdout + stderr)]).toEqual([1, []]);
  }
});
