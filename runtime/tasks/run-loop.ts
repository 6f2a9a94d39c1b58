import { ToolnexusError } from "../core/errors.js";
import { jsonForm, stringifyJson } from "../core/json.js";
import { Scope } from "../core/scope.js";
import type { Secrets } from "../core/secrets.js";
import { messageOf, oneLine, wellFormed } from "../core/text.js";
import type { Caller } from "../core/tool.js";
import type { LlmClient } from "../loop/client.js";
import type { ConversationStore } from "../loop/conversations/store.js";
import { isOutage } from "../loop/outage.js";
import type { RunEvent, RunResult } from "../loop/result.js";
import { APPROVAL, type Message } from "../protocols/a2a/model.js";
import { dataOf, filePart, filesOf, textOf } from "../protocols/a2a/parts.js";
import { skillText } from "../tools/skills/catalogue.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { ActivityReporter } from "./activity.js";
import { answersOf } from "./answers.js";
import { taskSecrets } from "./caller-seal.js";
import type { ChatRecorder } from "./chat/recorder.js";
import { asking, checkpointOf, failure, OUTAGE, type PendingQuestion, type TaskOutcome } from "./checkpoint.js";
import { conversationToResume, lastRun, mergeFork, pausePointOf } from "./conversation-fork.js";
import type { ShowTools } from "./options.js";
import { nextTry } from "./outage.js";
import { conversationToRetry } from "./retry.js";
import type { TaskRun } from "./run-code.js";
import type { RunnableSkill } from "./skills.js";
import { conversationKey } from "./stores/store.js";
import { timedStore } from "./turns.js";
import { dataParts } from "./writer.js";

/** What the loop needs of the server. */
export interface LoopSetup {
  client: LlmClient;
  toolkit: ToolSet;
  /** Anyone may call, so each conversation has its own sessions with MCP servers. */
  anonymous: boolean;
  /** Whether this caller may approve their own task's calls. */
  delegated(caller: Caller | undefined): boolean;
  showTools: ShowTools | undefined;
  /** Those of the toolkit and of the model. */
  secrets: Secrets;
  /** Set for a task that came from a chat. */
  chat?: ChatRecorder | undefined;
}

const SHOWN_ARGUMENTS = 2000;

function promptOf({ parts }: Message): string {
  const data = dataOf(parts);
  return [textOf(parts), data === undefined ? "" : stringifyJson(data)].filter(Boolean).join("\n\n");
}

async function systemFor(skill: RunnableSkill): Promise<string> {
  const schema = skill.inputSchema && `Its input has this JSON Schema: ${stringifyJson(skill.inputSchema)}`;
  return [`Do this task with the skill "${skill.name}".`, schema, await skillText(skill)].filter(Boolean).join("\n\n");
}

/** The pause for `question`: on the first of its items that the caller may answer, or else on the operator. */
export function paused(run: TaskRun, open: PendingQuestion, delegated: boolean, secrets: Secrets): TaskOutcome {
  const item = open.pending.find(({ kind }) => kind !== "approval" || delegated);
  // The task has its caller already, and the conversation has the files.
  const question = { ...open, pending: open.pending.map(({ caller: _, files: __, ...kept }) => kept) };
  // The caller has nothing to do, and must not learn what the operator is asked.
  if (!item)
    return {
      state: "working",
      parts: [{ text: "Waiting for approval." }],
      metadata: { waitingFor: APPROVAL },
      question,
    };
  const asked = { ...question, asked: item.id };
  if (item.kind === "approval") {
    const args = stringifyJson(taskSecrets(run.caller, run.task.caller, secrets).redactData(item.args ?? {}));
    const call = `${item.tool} ${args.length > SHOWN_ARGUMENTS ? `${wellFormed(args.slice(0, SHOWN_ARGUMENTS))}…` : args}`;
    return asking(asked, [{ text: `Approve this call? Answer yes or no.\n${call}` }], { schema: { type: "boolean" } });
  }
  const { prompt, data, files = [] } = item;
  return {
    ...asking(asked, [{ text: prompt }, ...(data === undefined ? [] : [{ data }]), ...files.map(filePart)], item),
    state: item.kind === "auth" ? "auth-required" : "input-required",
  };
}

/** The pause of a run that an outage has stopped in the conversation `id`, unless it has waited long enough. */
async function postponed(
  run: TaskRun,
  store: ConversationStore,
  id: string,
  error: unknown,
): Promise<TaskOutcome | undefined> {
  const { task } = run;
  const { question, outage: earlier } = checkpointOf(task);
  const { messages = [] } = (await store.load(id)) ?? {};
  const hasBegun = lastRun(messages) === task.id;
  const outage = nextTry(earlier, hasBegun ? messages.length : 0, error);
  if (!outage) return undefined;
  run.writer.retract();
  const parts = [{ text: "Waiting for a service that is away." }];
  const outcome: TaskOutcome = { state: "working", parts, metadata: { waitingFor: OUTAGE }, outage };
  if (!hasBegun) return outcome;
  const { pending = [], asked } = question?.by === "loop" ? question : {};
  const pausePoint = await pausePointOf(store, task, id, run.storesConversation);
  return { ...outcome, question: { by: "loop", pending, asked, ...pausePoint } };
}

/** Has the loop do a task, or go on with one that was paused or cut off. */
export async function runLoop(
  { client, toolkit, anonymous, delegated, showTools: ofAgent, secrets, chat }: LoopSetup,
  run: TaskRun,
  store: ConversationStore,
  skill: RunnableSkill | undefined,
): Promise<TaskOutcome> {
  const { task, scope, writer, message: request } = run;
  const { question, retried } = checkpointOf(task);
  const showTools = chat?.profile.showTools ?? ofAgent;
  const activity = showTools ? new ActivityReporter(run, showTools, secrets) : undefined;
  const onEvent = (event: RunEvent) => {
    // Text that must fit a schema is not shown before it has been checked.
    if (event.type === "text" && !run.outputSchema) writer.write(event.text);
    else if (event.type === "turn" && !event.final) {
      chat?.endTurn();
      writer.retract();
    } else if ("id" in event) {
      if (chat) chat.take(event, activity);
      else activity?.report(event);
    }
  };
  const system = skill && (await systemFor(skill));
  const { caller } = run;
  const { id: key } = task;
  const options = {
    key,
    taskId: task.id,
    store: timedStore(store, key),
    toolkit,
    caller,
    session: anonymous ? { id: conversationKey(task), life: new Scope() } : undefined,
    served: true,
    durable: run.durable,
    isUnfinished: run.isUnfinished,
    onUsage: run.onUsage,
    scope,
    system,
    outputSchema: skill?.outputSource,
    onEvent,
  };
  let id = conversationKey(task);
  if (question?.by === "loop") id = await conversationToResume(store, task, question);
  else if (retried) id = await conversationToRetry(store, task);
  if (chat) chat.catchUp((await store.load(id))?.messages ?? [], activity);
  const prompt = promptOf(request);
  const running: Promise<RunResult> =
    question?.by === "loop"
      ? client.resume(id, { ...options, answers: answersOf(task, question) })
      : client.ask(prompt, { ...options, id, files: filesOf(request.parts), replaces: chat?.replaces });
  const isFork = id === key;
  let result: RunResult;
  try {
    result = await running;
  } catch (error) {
    const pause = run.durable && isOutage(error) && !scope.reason && (await postponed(run, store, id, error));
    if (pause) {
      toolkit.log.report(`Task ${task.id} waits for a provider or a peer that is away: ${oneLine(messageOf(error))}`);
      return pause;
    }
    if (isFork) await mergeFork(store, task, prompt).catch(() => {});
    throw error;
  }

  if (result.status === "pending") {
    writer.retract();
    const pausePoint = await pausePointOf(store, task, id, run.storesConversation);
    const { pending } = result;
    const approvals = pending.filter(({ kind }) => kind === "approval");
    const inputSchemas = Object.fromEntries(approvals.map(({ id, tool }) => [id, toolkit.get(tool)?.inputSchema]));
    return paused(
      run,
      { by: "loop", pending, asked: undefined, inputSchemas, ...pausePoint },
      delegated(caller),
      secrets,
    );
  }
  if (isFork) await mergeFork(store, task, prompt, result);
  if (result.status === "incomplete") {
    const said = `The run stopped before it had an answer (${result.limit}).`;
    return failure(said, new ToolnexusError("limit", said, { outcome: "answered" }), result);
  }
  writer.answer(run.outputSchema ? dataParts(task, jsonForm(result.data)) : [{ text: result.text }]);
  return { state: "completed", result };
}
