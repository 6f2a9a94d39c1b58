import { TASK_STATES } from "../../../client/task-state.js";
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

const id = text("The task's id.");
const page = {
  limit: { type: "integer", minimum: 1, maximum: 200, description: "The size of a page. Default: 50." },
  cursor: text("The `nextCursor` of the page before."),
};
const nextCursor = { "nextCursor?": text("Absent on the last page.") };
const reason = { "reason?": { ...text("Why, for the task's timeline."), maxLength: 2000 } };
const conversation = text("A conversation of `caller`. A server with no `auth` has no callers to name.");

const summaryFields = {
  id: text(),
  contextId: text(),
  state: ref("TaskState"),
  "caller?": text("The caller's id. Absent on a server with no `auth`."),
  "skill?": text(),
  "createdAt?": time("Absent where an earlier version stored the task."),
  updatedAt: time("When its status last changed."),
  "waitingFor?": oneOf(["approval", "question", "auth", "outage"]),
  preview: text("The start of the request, on one line."),
};

const entry: typeof tagged = (type, description, fields) => tagged(type, description, { "at?": time(), ...fields });

const ENTRIES = {
  MessageEntry: entry("message", "What the caller said, or was told.", {
    role: oneOf(["user", "agent"]),
    parts: listOf(ref("ShownPart")),
  }),
  ModelEntry: entry("model", "One turn of the model, which began at `at`.", {
    text: text(),
    "model?": text(),
    "ms?": count(),
    "usage?": ref("TokenUsage"),
  }),
  ToolEntry: entry("tool", "One tool call, which began at `at`.", {
    callId: text(),
    name: text(),
    args: anyJson("What it ran with."),
    "edited?": flag("An operator changed the model's arguments."),
    status: oneOf(["open", "done", "error"], "`open` while it runs or waits, and where the task ended first."),
    "output?": text("The result, up to 65,536 characters."),
    "outputLength?": count("The length of the whole result, where `output` is only its start."),
    "ms?": count(),
    "usage?": ref("TokenUsage"),
  }),
  ActionEntry: entry("action", "What someone did to the task.", {
    action: oneOf(["approve", "deny", "answer", "cancel", "retry"]),
    by: text("The operator's id, `program` for the server's handle, or the caller's id."),
    "byCaller?": flag("The task's own caller did it."),
    "tool?": text(),
    "args?": anyJson("The arguments, where they were edited."),
    "answer?": anyJson(),
    "reason?": text(),
  }),
  FailureEntry: entry("failure", "Why a run failed.", { error: ref("TaskFailure") }),
};

/** Tasks, what they wait for, and their deletion. */
export const TASKS: ApiArea = {
  operations: {
    getSummary: {
      method: "GET",
      path: "/summary",
      summary: "The agent's counts, and a version that changes with any task. Cheap enough to poll each second.",
      reply: ref("Summary"),
    },
    listTasks: {
      method: "GET",
      path: "/tasks",
      summary: "The tasks of all callers, by the time of their status, newest first.",
      parameters: {
        state: listOf(ref("TaskState"), "Any of these."),
        caller: text("A caller's id."),
        contextId: conversation,
        skill: text(),
        after: time("Only tasks whose status changed at or after this time."),
        before: time("Only tasks whose status changed before this time."),
        ...page,
      },
      reply: ref("TaskList"),
    },
    getTask: {
      method: "GET",
      path: "/tasks/{id}",
      summary: "One task, with its timeline.",
      parameters: { id },
      reply: ref("TaskDetail"),
    },
    getInbox: {
      method: "GET",
      path: "/inbox",
      summary: "The approvals and questions that tasks wait for, oldest first. A page has `limit` tasks.",
      parameters: {
        kind: oneOf(["approval", "question"], "A task that waits for both counts as an approval."),
        ...page,
      },
      reply: ref("Inbox"),
    },
    cancelTask: {
      method: "POST",
      path: "/tasks/{id}/cancel",
      summary: "Cancels a task that has not ended.",
      parameters: { id },
      body: object(reason),
      reply: ref("TaskSummary"),
    },
    retryTask: {
      method: "POST",
      path: "/tasks/{id}/retry",
      summary: "Queues a failed task again, to go on from where it stopped.",
      parameters: { id },
      body: object({ "force?": flag("Retries a task whose `retry` is `unsafe`."), ...reason }),
      reply: ref("TaskSummary"),
    },
    answerTask: {
      method: "POST",
      path: "/tasks/{id}/answers",
      summary: "Approves, denies or answers items of one task, and queues it. A 409 says who answered first.",
      parameters: { id },
      body: object({ answers: { ...listOf(ref("ItemAnswer")), minItems: 1 } }),
      reply: ref("TaskSummary"),
    },
    deleteTask: {
      method: "DELETE",
      path: "/tasks/{id}",
      summary: "Cancels and deletes a task, and erases its turns from its conversation.",
      parameters: { id },
      reply: ref("Deletion"),
    },
    deleteTasks: {
      method: "DELETE",
      path: "/tasks",
      summary: "Cancels and deletes a conversation with its tasks, or with only `caller` all of that caller's data.",
      parameters: { caller: { ...text("A caller's id."), minLength: 1 }, contextId: { ...conversation, minLength: 1 } },
      reply: ref("Deletion"),
    },
    listDeletions: {
      method: "GET",
      path: "/deletions",
      summary: "The latest deletions, newest first.",
      parameters: { caller: text("Only those of this caller's data."), limit: page.limit },
      reply: object({ deletions: listOf(ref("Deletion")) }),
    },
    listActions: {
      method: "GET",
      path: "/actions",
      summary: "The latest actions that belong to no task, newest first.",
      parameters: { limit: page.limit },
      reply: object({ actions: listOf(ref("LoggedAction")) }),
    },
  },
  schemas: {
    LoggedAction: object({ at: time(), by: text(), action: text(), subject: text("The tool or the peer.") }),
    TaskState: oneOf(TASK_STATES),
    StateCounts: object(Object.fromEntries(TASK_STATES.map((state) => [state, count()])), "Tasks by state."),
    Summary: object({
      operator: text("The id of the operator who asks."),
      "agent?": object({ name: text(), skills: listOf(text()) }, "Absent on a server with no `a2a` profile."),
      version: text("Differs from the last one whenever a task was stored or deleted since, on any node."),
      counts: ref("StateCounts"),
      queued: count("Tasks that wait for a slot."),
      running: count(),
      waiting: count("Tasks in the inbox."),
    }),
    TaskSummary: object(summaryFields, "A task in a list."),
    TaskList: object(
      {
        tasks: listOf(ref("TaskSummary")),
        total: count("The tasks that fit, on all pages."),
        counts: { ...ref("StateCounts"), description: "The tasks that fit every filter but `state`." },
        ...nextCursor,
      },
      "A page of tasks.",
    ),
    TaskDetail: object(
      {
        ...summaryFields,
        pending: listOf(ref("InboxItem"), "What it waits for."),
        timeline: listOf(
          ref("TimelineEntry"),
          "Oldest first. Most entries that an earlier version stored have no times.",
        ),
        artifacts: listOf(object({ artifactId: text(), "name?": text(), parts: listOf(ref("ShownPart")) })),
        "usage?": ref("TokenUsage"),
        "error?": ref("TaskFailure"),
        "retry?": oneOf(["safe", "unsafe"], "Set on a failed task. An unsafe retry may repeat an effect."),
      },
      "A task, with all that happened in it.",
    ),
    TimelineEntry: { description: "One thing that happened in a task.", oneOf: Object.keys(ENTRIES).map(ref) },
    ...ENTRIES,
    ShownPart: object(
      {
        "text?": text(),
        "data?": anyJson(),
        "url?": text(),
        "filename?": text(),
        "mediaType?": text(),
        "bytes?": count("The size of an attached file, whose content is left out."),
      },
      "Text, data or a file.",
    ),
    TokenUsage: object({
      inputTokens: count(),
      outputTokens: count(),
      totalTokens: count(),
      cacheReadTokens: count(),
      cacheWriteTokens: count(),
      reasoningTokens: count(),
    }),
    TaskFailure: object(
      { message: text("With its causes."), "code?": text() },
      "Why a task failed, without the toolkit's secrets. Its caller was told less.",
    ),
    InboxItem: object(
      {
        id: text("Names this one pause, so that an answer cannot be taken for a later one."),
        taskId: text(),
        kind: oneOf(["approval", "question", "auth"]),
        prompt: text(),
        "caller?": text(),
        "skill?": text(),
        "preview?": summaryFields.preview,
        since: time(),
        expiresAt: time("When the task fails for want of an answer."),
        "tool?": text("The tool that is to run, or that asks."),
        "args?": anyJson(),
        "inputSchema?": anyObject("The JSON Schema of `args`."),
        "schema?": anyObject("The JSON Schema of the answer to a question."),
        "data?": anyJson("What came with a question."),
        "url?": text("Where to sign in."),
      },
      "An approval or a question that a task waits for.",
    ),
    Inbox: object(
      { items: listOf(ref("InboxItem")), total: count("The tasks that wait."), ...nextCursor },
      "A page of what tasks wait for.",
    ),
    ItemAnswer: object(
      {
        id: text("The item's id."),
        "approved?": flag("Required for an approval."),
        "args?": anyObject("With `approved: true`, the arguments to run with. They must fit `inputSchema`."),
        "reason?": { ...text("Why. That of a denial is told to the model, or to the caller."), maxLength: 2000 },
        "answer?": anyJson("Required for a question, whose `schema` it must fit, and for a sign-in."),
      },
      "The answer to one item of the inbox.",
    ),
    Deletion: object(
      {
        at: time(),
        by: text(),
        kind: oneOf(["task", "conversation", "caller"]),
        "taskId?": text(),
        "callerDigest?": text("The SHA-256 of the caller's id, in hex."),
        tasks: count("How many tasks were deleted."),
        "partial?": flag("The store has no `list`, so tasks from before the server's start may be left."),
      },
      "Who deleted what. It holds nothing that was deleted.",
    ),
  },
};
