// One scripted agent on both majors of the official SDK. It imports no test runner, so examples and benchmarks use it too.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as v1 from "@a2a-js/sdk";
import * as v1Server from "@a2a-js/sdk/server";
import * as v1Express from "@a2a-js/sdk/server/express";
import * as v03Server from "a2a-sdk-03/server";
import * as v03Express from "a2a-sdk-03/server/express";
import express from "express";

/**
 * What the agent does, by the text that it is sent: `chunks`, `ask`, `sign in`, `fail`, `reject`, `direct`, `hang`,
 * `mirror` (returns the message's other parts). Any other text is echoed as `echo: <text>`.
 */
async function behave({ text, others, answering }, out) {
  if (text === "direct") return out.message("direct reply");
  out.task();
  out.status("working");
  if (answering) out.artifact("answer", [out.text(`you chose ${text}`)]);
  else if (text === "ask") return out.status("input-required", "Which size?");
  else if (text === "sign in") return out.status("auth-required", "Sign in first.");
  else if (text === "fail") return out.status("failed", "disk full");
  else if (text === "reject") return out.status("rejected");
  else if (text === "hang") return out.hang();
  else if (text === "mirror") out.artifact("mirror", others);
  else if (text === "chunks") {
    out.artifact("a", [out.text("Hel")]);
    out.artifact("b", [out.text("draft")]);
    await sleep(20);
    out.artifact("a", [out.text("lo")], true);
    out.artifact("b", [out.text("final")]);
  } else out.artifact("echo", [out.text(`echo: ${text}`)]);
  out.status("completed");
}

const skills = [
  { id: "hello-world", name: "Hello", description: "Says hello.", tags: [] },
  { id: "quote", name: "Quote", description: "Prices a thing.", tags: [] },
];

const dialects = {
  "1.0": {
    read: (message) => v1.Message.toJSON(message),
    text: (text) => ({ text }),
    role: "ROLE_AGENT",
    state: (state) => `TASK_STATE_${state.toUpperCase().replace("-", "_")}`,
    message: (json) => v1Server.AgentEvent.message(v1.Message.fromJSON(json)),
    task: (json) => v1Server.AgentEvent.task(v1.Task.fromJSON(json)),
    status: (json) => v1Server.AgentEvent.statusUpdate(v1.TaskStatusUpdateEvent.fromJSON(json)),
    artifact: (json) => v1Server.AgentEvent.artifactUpdate(v1.TaskArtifactUpdateEvent.fromJSON(json)),
  },
  "0.3": {
    read: (message) => message,
    text: (text) => ({ kind: "text", text }),
    role: "agent",
    state: (state) => state,
    message: (json) => json,
    task: (json) => ({ kind: "task", ...json }),
    status: (json) => ({ kind: "status-update", final: json.status.state !== "working", ...json }),
    artifact: (json) => ({ kind: "artifact-update", ...json }),
  },
};

function executor(dialect, log) {
  const hanging = new Map();
  return {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      const received = dialect.read(userMessage);
      log?.messages.push(received);
      const { text } = dialect;
      const say = (words) => ({
        kind: "message",
        messageId: randomUUID(),
        role: dialect.role,
        contextId,
        parts: [text(words)],
      });
      const status = (state, words) => ({
        state: dialect.state(state),
        message: words && say(words),
        timestamp: new Date().toISOString(),
      });
      const out = {
        text,
        message: (words) => bus.publish(dialect.message(say(words))),
        task() {
          if (!task) bus.publish(dialect.task({ id: taskId, contextId, status: status("submitted") }));
          else if (dialect === dialects["1.0"]) bus.publish(v1Server.AgentEvent.task(task));
        },
        status: (state, words) => bus.publish(dialect.status({ taskId, contextId, status: status(state, words) })),
        artifact: (artifactId, parts, append = false) =>
          bus.publish(dialect.artifact({ taskId, contextId, append, artifact: { artifactId, parts } })),
        hang: () => new Promise((resolve) => hanging.set(taskId, () => resolve(out.status("canceled")))),
      };
      const [first, ...others] = received.parts;
      await behave({ text: first.text, others, answering: Boolean(task) }, out);
      bus.finished();
    },
    async cancelTask(taskId) {
      log?.canceled.push(taskId);
      hanging.get(taskId)?.();
    },
  };
}

/** The agent as an Express app. `url` is where it will listen, and `log` collects its messages and cancellations. */
export function sdkApp(
  url,
  { version = "1.0", binding = "JSONRPC", streaming = true, push = false, sign = undefined } = {},
  log = undefined,
) {
  const [server, routes] = version === "1.0" ? [v1Server, v1Express] : [v03Server, v03Express];
  const common = {
    name: "Video Desk",
    description: "A test agent.",
    version: "1.0.0",
    capabilities: { streaming, pushNotifications: push },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills,
  };
  const endpoint = `${url}/a2a`;
  const card =
    version === "1.0"
      ? v1.AgentCard.fromJSON({
          ...common,
          supportedInterfaces: [{ url: endpoint, protocolBinding: binding, protocolVersion: "1.0" }],
        })
      : { ...common, protocolVersion: "0.3.0", url: endpoint, preferredTransport: binding };
  const requestHandler = new server.DefaultRequestHandler(
    card,
    new server.InMemoryTaskStore(),
    executor(dialects[version], log),
    ...(sign ? [undefined, undefined, undefined, undefined, sign] : []),
  );
  const options = { requestHandler, userBuilder: routes.UserBuilder.noAuthentication };
  return express()
    .use("/.well-known/agent-card.json", routes.agentCardHandler({ agentCardProvider: requestHandler }))
    .use("/a2a", binding === "JSONRPC" ? routes.jsonRpcHandler(options) : routes.restHandler(options));
}
