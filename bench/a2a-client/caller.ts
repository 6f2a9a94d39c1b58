import assert from "node:assert/strict";
import { expose, repeat } from "../harness.ts";

type Caller = Record<"call" | "stream", () => Promise<string | undefined>>;

async function ours(url: string, pollEvery?: number): Promise<Caller> {
  const { connect } = await import("toolnexus-gen");
  const desk = await connect(url, { pollEvery: pollEvery ?? undefined });
  return {
    call: async () => (await desk.helloWorld("hi")).text,
    async stream() {
      let text = "";
      for await (const event of desk.helloWorld.stream("hi")) if (event.type === "text") text += event.text;
      return text;
    },
  };
}

async function sdk(url: string): Promise<Caller> {
  const { ClientFactory } = await import("@a2a-js/sdk/client");
  const client = await new ClientFactory().createFromUrl(url);
  const request = () => ({
    message: { messageId: crypto.randomUUID(), role: 1, parts: [{ content: { $case: "text", value: "hi" } }] },
  });
  return {
    call: async () => (await client.sendMessage(request())).artifacts[0].parts[0].content.value,
    async stream() {
      let text = "";
      for await (const { payload } of client.sendMessageStream(request())) {
        if (payload.$case === "artifactUpdate") text += payload.value.artifact.parts[0].content.value;
      }
      return text;
    },
  };
}

let caller: Caller;
expose({
  async open(which: "ours" | "sdk", url: string, pollEvery?: number) {
    caller = await (which === "ours" ? ours(url, pollEvery) : sdk(url));
  },
  run: (way: keyof Caller, count: number, width: number) =>
    repeat(count, width, async () => assert.equal(await caller[way](), "echo: hi")),
});
