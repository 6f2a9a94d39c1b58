import { HttpAgent } from "@ag-ui/client";
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { bearerAuth, createClient, createToolkit, defineTool } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { expect, onTestFinished } from "vitest";
import { tempDir } from "../../../support/project.js";
import { gate } from "../support.js";

const TOKENS = { ann: "the-token-of-ann-0123456789", bob: "the-token-of-bob-0123456789" };
export const as = (caller) => ({ authorization: `Bearer ${TOKENS[caller]}` });
export const until = (read) => expect.poll(read, { interval: 10, timeout: 10_000 });

/** Posts JSON as a caller. */
export const post = ({ url }, path, body, caller = "ann") =>
  fetch(url + path, {
    method: "POST",
    headers: { ...as(caller), "content-type": "application/json" },
    body: JSON.stringify(body),
  });

/** A store in a new folder. */
export const fileStore = () => `file:${tempDir()}`;

/** Calls the tools that the prompt names, those joined by `+` together, and then tells their last results. */
function byPrompt({ prompt, json }) {
  const steps = prompt.split(" ").filter((word) => /^(lookup|refund|wipe|slow|size|boom|clerk)/.test(word));
  const turn = json.messages.slice(json.messages.findLastIndex(({ role }) => role === "user"));
  const step = steps[turn.filter(({ role }) => role === "assistant").length];
  if (step) return { text: `Now ${step}.`, calls: step.split("+").map((name, order) => ({ name, args: { order } })) };
  return steps.length > 0 ? `Done: ${turn.at(-1).content}` : `You said ${prompt}`;
}

/** A shop whose `refund` and `wipe` need approval, and whose `slow` waits for `held`. `ran` lists the calls. */
export async function shop({ script = byPrompt, extraTools = [], ...more } = {}) {
  const ran = [];
  const held = gate();
  const tool = (name, run, options) =>
    defineTool({
      name,
      description: name,
      inputSchema: { type: "object" },
      run(args, context) {
        ran.push(name);
        return run(args, context);
      },
      ...options,
    });
  const slow = async (_, { progress }) => {
    progress("half way");
    await held;
    return "at last";
  };
  const tools = [
    tool("lookup", () => ({ total: 30 })),
    tool("refund", () => "refunded"),
    tool("wipe", () => "wiped"),
    tool("slow", slow, { idempotent: true }),
    tool("size", (_, { resumed, ask }) => (resumed ? `size ${resumed.answer}` : ask("Which size?"))),
    tool("boom", () => Promise.reject(new Error("db.internal refused"))),
  ];
  const model = await mockModel(script);
  const toolkit = await createToolkit({
    extraTools: [...tools, ...extraTools],
    approve: ["refund", "wipe"],
    onWarning() {},
    ...more,
  });
  const client = createClient({ ...model.options, retries: 0 });
  const servers = [];
  onTestFinished(async () => {
    await Promise.all(servers.map((server) => server.stop({ drainTimeout: 0 })));
    await Promise.all([toolkit.close(), model.close()]);
  });
  async function serve(options, addr = "127.0.0.1:0") {
    servers.push(await toolkit.serve(addr, { client, auth: bearerAuth(TOKENS), chat: {}, ...options }));
    return servers.at(-1);
  }
  return { ran, held, model, toolkit, client, serve };
}

class PlainState {
  status = "ready";
  constructor(messages) {
    this.messages = messages;
  }
  pushMessage = (message) => (this.messages = [...this.messages, structuredClone(message)]);
  replaceMessage = (index, message) => (this.messages = this.messages.with(index, structuredClone(message)));
  snapshot = (thing) => structuredClone(thing);
}

/** What `useChat` holds, without React. */
export function uiChat({ url }, { id = "chat-1", caller = "ann", messages = [], ...transport } = {}) {
  return new (class extends AbstractChat {})({
    id,
    state: new PlainState(messages),
    transport: new DefaultChatTransport({ api: `${url}/chat`, headers: as(caller), ...transport }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
}

/** What a reloaded page gets. */
export async function stored({ url }, caller = "ann", id = "chat-1") {
  return (await fetch(`${url}/chat/${id}/messages`, { headers: as(caller) })).json();
}

/** UI messages in short: each one's texts, and its calls with their states. */
export const brief = (messages) =>
  messages.map(({ parts }) =>
    parts.filter(({ type }) => type !== "step-start").map(({ type, text, state }) => text ?? `${type} ${state}`),
  );

/** An AG-UI client, with the `events` that it has had. */
export function agUi({ url }, options) {
  const agent = new HttpAgent({ url: `${url}/ag-ui`, threadId: "chat-1", headers: as("ann"), ...options });
  const events = [];
  agent.subscribe({ onEvent: ({ event }) => void events.push(event) });
  const say = (content) => {
    agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return agent.runAgent();
  };
  const said = () =>
    agent.messages.flatMap(({ content, toolCalls = [] }) => [
      ...(content ? [content] : []),
      ...toolCalls.map((call) => `${call.function.name}(${call.function.arguments})`),
    ]);
  return { agent, events, say, said };
}
