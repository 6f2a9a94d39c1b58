import {
  type ApiArea,
  anyJson,
  anyObject,
  count,
  flag,
  listOf,
  object,
  oneOf,
  ref,
  tagged,
  text,
  time,
} from "./area.js";

const id = text("The target's id.");
const base64 = { ...text(), pattern: "^[A-Za-z0-9+/]*={0,2}$" };
const files = listOf(ref("CallFile"));
const mismatches = listOf(object({ path: text(), message: text() }), "Where the data is not what its schema says.");

const summaryFields = {
  id: text("The tool's name in the toolkit, or `skill:` and the name of a served skill."),
  name: text("Its name at its peer."),
  peer: text(),
  "protocol?": { ...ref("PeerProtocol"), description: "Absent for one of the toolkit's own tools." },
  "served?": flag("It is a skill of the served agent, so a try is a task."),
  summary: text("The start of its description, on one line."),
};

const EVENTS = {
  TryStatus: tagged("status", "An A2A task's state. A served task is answered and canceled by its `taskId`.", {
    state: ref("TaskState"),
    text: text(),
    taskId: text(),
  }),
  TryProgress: tagged("progress", "A report on work under way.", {
    "progress?": { type: "number" },
    "total?": { type: "number" },
    "message?": text(),
  }),
  TryActivity: tagged("activity", "What an agent shows of one of its own tool calls.", {
    name: text(),
    state: oneOf(["started", "done", "failed"]),
    "detail?": anyJson("Its arguments, or its output."),
  }),
  TryText: tagged("text", "More of the reply's text.", {
    text: text(),
    "artifactId?": text(),
    "replace?": flag("It takes the place of this artifact's text so far."),
  }),
  TryArtifact: tagged("artifact", "An artifact's data and files. Its text comes as `text`.", {
    id: text(),
    "name?": text(),
    "data?": anyJson(),
    files,
  }),
  TryItem: tagged("item", "One event or line of an HTTP stream.", {
    "data?": anyJson(),
    "event?": text(),
    "id?": text(),
    "mismatches?": mismatches,
  }),
  TryWaiting: tagged("waiting", "The call waits for `answerWaitingCall`.", { call: ref("WaitingCall") }),
  TryAnswered: tagged("answered", "It goes on.", {}),
  TryDone: tagged("done", "The last event.", {
    ok: flag(),
    output: text("The result or the failure, as a model would be shown it."),
    "data?": anyJson(),
    files,
    mismatches,
    "code?": text("The kind of failure."),
    "status?": count("The HTTP status."),
    "contextId?": text("The A2A conversation, in which a later try can go on."),
  }),
};

/** Calls that an operator tries, and calls that wait for one. */
export const CALLS: ApiArea = {
  operations: {
    listTargets: {
      method: "GET",
      path: "/targets",
      summary: "The served skills, and the tools of the toolkit and its peers, that this operator can try.",
      reply: object({ targets: listOf(ref("TargetSummary")) }),
    },
    getTarget: {
      method: "GET",
      path: "/targets/{id}",
      summary: "One skill or tool, with its schema.",
      parameters: { id },
      reply: ref("Target"),
    },
    tryTarget: {
      method: "POST",
      path: "/targets/{id}/try",
      summary: "Calls it as the caller `operator:<id>`. Hanging up cancels a tool's call. A served task goes on.",
      parameters: { id },
      body: object({
        input: anyJson("Text, where the target has no `inputSchema`."),
        "files?": listOf(object({ "name?": text(), "mediaType?": text(), base64 }), "For an A2A skill."),
        "contextId?": text("The A2A conversation to go on in."),
      }),
      reply: ref("TryEvent"),
      streams: true,
    },
    listWaitingCalls: {
      method: "GET",
      path: "/waiting-calls",
      summary: "The first 200 calls to `/mcp`, and tries of tools, that wait for an answer.",
      reply: object({ items: listOf(ref("WaitingCall")), total: count() }),
    },
    answerWaitingCall: {
      method: "POST",
      path: "/waiting-calls/{id}/answer",
      summary: "Approves, denies or answers a waiting call.",
      parameters: { id: text("The call's id.") },
      body: object({
        "approved?": flag("Required for an approval. `false` also declines a question."),
        "args?": anyObject("With `approved: true`, the arguments to run with. They must fit `inputSchema`."),
        "reason?": { ...text("Why. That of a denial is told to the caller."), maxLength: 2000 },
        "answer?": anyJson("For a question, whose `schema` it must fit, and for a sign-in."),
      }),
      reply: object({}),
    },
  },
  schemas: {
    TargetSummary: object(summaryFields),
    Target: object({
      ...summaryFields,
      description: text(),
      "inputSchema?": anyObject("Absent for an A2A skill that takes text."),
      examples: listOf(text()),
      "annotations?": anyObject("MCP's hints, such as `destructiveHint`."),
      "endpoint?": text("The method and path of an HTTP operation."),
      "client?": object({ folder: text(), module: text(), method: text() }, "Where its generated client has it."),
    }),
    CallFile: object({ "name?": text(), "mediaType?": text(), "base64?": text(), "url?": text() }),
    TryEvent: { oneOf: Object.keys(EVENTS).map(ref) },
    ...EVENTS,
    WaitingCall: object(
      {
        id: text(),
        kind: oneOf(["approval", "question", "auth"]),
        prompt: text(),
        "caller?": text(),
        since: time(),
        expiresAt: time("When the call fails for want of an answer."),
        tool: text(),
        "args?": anyJson(),
        "inputSchema?": anyObject("The JSON Schema of `args`."),
        "schema?": anyObject("The JSON Schema of the answer to a question."),
        "data?": anyJson("What came with a question."),
        "url?": text("Where to sign in."),
      },
      "An approval or a question of a call that belongs to no task.",
    ),
  },
};
