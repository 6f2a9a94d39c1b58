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

/** The floor for a call that streams: undici's lowest interface, and `JSON.parse`. */
async function bare(origin: string): Promise<Caller> {
  const { Agent } = await import("undici");
  const agent = new Agent();
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  const events = () =>
    new Promise<string>((resolve, onError) => {
      const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "hi" }] };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendStreamingMessage", params: { message } });
      let text = "";
      const onData = (chunk: Buffer) => {
        text += chunk;
        return true;
      };
      agent.dispatch(
        { origin, path: "/a2a", method: "POST", headers, body, headersTimeout: 0, bodyTimeout: 0 },
        { onConnect() {}, onHeaders: () => true, onData, onComplete: () => resolve(text), onError },
      );
    });
  const call = async () => {
    const frames = (await events()).trim().split("\n\n");
    const results = frames.map((frame) => JSON.parse(frame.slice(frame.indexOf("{"))).result);
    return results.find((result) => result.artifactUpdate).artifactUpdate.artifact.parts[0].text;
  };
  return { call, stream: call };
}

let caller: Caller;
expose({
  async open(which: "ours" | "sdk" | "bare", url: string, pollEvery?: number) {
    caller = await { ours, sdk, bare }[which](url, pollEvery);
  },
  run: (way: keyof Caller, count: number, width: number) =>
    repeat(count, width, async () => assert.equal(await caller[way](), "echo: hi")),
});
