// A chat is a conversation of its caller, and each message of the user starts a task in it or answers a task's question.

import { stringifyJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import { weigh } from "../../core/memory.js";
import { isFinal, isPaused, type Message, type Part, type Task } from "../../protocols/a2a/model.js";
import { textOf } from "../../protocols/a2a/parts.js";
import {
  approvalsAsked,
  CHAT_LOG,
  type ChatPlace,
  entriesOf,
  placeOf,
  type UserApproval,
} from "../../tasks/chat/log.js";
import { TaskError, type TaskErrorReason } from "../../tasks/errors.js";
import type { TaskRequest, TaskService } from "../../tasks/service.js";
import { changedAt } from "../../tasks/stores/store.js";
import { HttpRefusal } from "../http/refusal.js";
import { type ChatReply, repliesOf } from "./replies.js";

/** How many of a chat's latest tasks are read, and how much of them a reloaded page gets. */
const MAX_TASKS = 500;
const MAX_HISTORY_BYTES = 16 * MiB;

/** All that is believed of what a browser sends. */
export interface ChatInput {
  /** The user's last message, unless a reply follows it. */
  prompt: { id: string; parts: Part[] } | undefined;
  /** The prompt is to be answered again. */
  regenerate: boolean;
  /** By the id of each approval. */
  approvals: Map<string, UserApproval>;
}

/** What is kept of each task while a request is decided. */
interface Summary extends ChatPlace, Pick<Task, "id" | "status"> {
  prompts: { id: string; digest: string }[];
  /** Every approval that the user has been asked for. */
  approvals: string[];
}

/** Tells an edited message from one that is sent again. A client that got it from us may name its files otherwise. */
function digestOf(parts: Part[]): string {
  const content = [textOf(parts), ...parts.flatMap(({ raw, url }) => raw ?? url ?? [])];
  return process.getBuiltinModule("node:crypto").hash("sha256", stringifyJson(content));
}

function summaryOf(task: Task): Summary {
  const { id, status } = task;
  // A caller may send to the same conversation over A2A.
  const { order = changedAt(task), replaces = [] } = placeOf(task) ?? {};
  const prompts = repliesOf(task).map(({ prompt }) => ({ id: prompt.id, digest: digestOf(prompt.parts) }));
  const approvals = entriesOf(task).flatMap((entry) => (entry.type === "approval" ? entry.id : []));
  return { id, status, order, replaces, prompts, approvals };
}

/** Catches the refusal that comes where another tab, the operator or the store has got in first. */
const ignoring = (reason: TaskErrorReason) => (error: unknown) => {
  if (!(error instanceof TaskError && error.reason === reason)) throw error;
  return undefined;
};

/** One caller's chat, for one request. */
export class Chat {
  readonly id: string;
  readonly #service: TaskService;
  readonly #request: TaskRequest;

  constructor(id: string, service: TaskService, request: TaskRequest) {
    this.id = id;
    this.#service = service;
    this.#request = request;
  }

  /** Does what the input asks, unless that was done before. Gives the task to show, if the chat has any. */
  async take({ prompt, regenerate, approvals }: ChatInput): Promise<string | undefined> {
    const tasks = await this.#tasks();
    const approved = tasks.filter((task) => task.approvals.some((id) => approvals.has(id)));
    if (approvals.size > 0 && approved.length === 0 && !prompt) {
      throw new HttpRefusal("INVALID_PARAMS", "This chat's user was asked for no such approval.");
    }
    for (const task of approved) await this.#approve(task, approvals);
    const latest = tasks.at(-1);
    if (!prompt) return (approved.at(-1) ?? latest)?.id;

    const at = tasks.findLastIndex(({ prompts }) => prompts.some(({ id }) => id === prompt.id));
    const known = tasks[at];
    if (known) {
      const digest = digestOf(prompt.parts);
      if (!regenerate && known.prompts.some((sent) => sent.id === prompt.id && sent.digest === digest)) return known.id;
      if (known.prompts[0]?.id !== prompt.id) {
        const advice = "Go back to the message that led to the question, or send a new one.";
        throw new HttpRefusal("UNSUPPORTED_OPERATION", `A question cannot be answered again. ${advice}`);
      }
      const replaced = tasks.slice(at);
      const id = await this.#start(prompt, latest, replaced);
      await this.#cancel(replaced);
      return id;
    }
    if (latest && isPaused(latest.status.state) && !approved.includes(latest)) {
      if (approvalsAsked(latest.status.message).length === 0) {
        await this.#send({ ...this.#messageOf(prompt), taskId: latest.id });
        return latest.id;
      }
      // Words are never taken for an approval.
      await this.#cancel([latest]);
    }
    return this.#start(prompt, latest, []);
  }

  /** Gives a task each time that it changes, until it ends or waits for its caller, or the server stops. */
  watch(taskId: string, onChange: (task: Task) => void): Promise<void> {
    return this.#service.watch(taskId, onChange, this.#request);
  }

  /** Cancels the tasks that have not ended. */
  async stop(): Promise<void> {
    await this.#cancel(await this.#tasks());
  }

  /** The latest replies, oldest first. */
  async replies(): Promise<ChatReply[]> {
    const newestFirst: ChatReply[][] = [];
    let bytes = 0;
    for (const { id } of (await this.#tasks()).reverse()) {
      const task = await this.#read(id);
      const replies = task ? repliesOf(task) : [];
      bytes += weigh(replies);
      const isFull = bytes > MAX_HISTORY_BYTES || (bytes > MiB && this.#request.room?.tryCover(bytes) === false);
      if (isFull && newestFirst.length > 0) break;
      newestFirst.push(replies);
    }
    return newestFirst.reverse().flat();
  }

  /** The tasks that no later one has replaced, oldest first. */
  async #tasks(): Promise<Summary[]> {
    const tasks: Summary[] = [];
    for (const id of await this.#service.inConversation(this.id, MAX_TASKS, this.#request)) {
      const task = await this.#read(id);
      if (task) tasks.push(summaryOf(task));
    }
    const replaced = new Set(tasks.flatMap(({ replaces }) => replaces));
    return tasks.filter(({ id }) => !replaced.has(id)).sort((a, b) => a.order - b.order || (a.id < b.id ? -1 : 1));
  }

  /** A task that was listed, unless it has just expired. */
  #read(id: string): Promise<Task | undefined> {
    return this.#service.read(id, this.#request).catch(ignoring("TASK_NOT_FOUND"));
  }

  #messageOf({ id, parts }: NonNullable<ChatInput["prompt"]>): Message {
    return { messageId: `${this.id}:${id}`, role: "user", contextId: this.id, parts, metadata: { chatMessageId: id } };
  }

  async #start(prompt: NonNullable<ChatInput["prompt"]>, latest: Summary | undefined, replaced: Summary[]) {
    const message = this.#messageOf(prompt);
    if (replaced.length > 0) message.messageId += `:${latest?.id}`;
    // A run that fails before the model's first turn leaves the conversation as it was, with what it was to replace.
    const left = latest?.status.state === "completed" ? [] : (latest?.replaces ?? []);
    const replaces = [...new Set([...left, ...replaced.flatMap((task) => [...task.replaces, task.id])])];
    const metadata: ChatPlace = { order: Math.max(Date.now(), (latest?.order ?? 0) + 1), replaces };
    return this.#send(message, { ...this.#request, artifacts: [{ artifactId: CHAT_LOG, parts: [], metadata }] });
  }

  async #approve({ id: taskId, status }: Summary, given: ChatInput["approvals"]): Promise<void> {
    const asked = approvalsAsked(status.message).filter((id) => given.has(id));
    if (asked.length === 0) return;
    const parts = [{ data: { approvals: Object.fromEntries(asked.map((id) => [id, given.get(id)])) } }];
    const messageId = `${status.message?.messageId}:answer`;
    await this.#send({ messageId, role: "user", taskId, parts }).catch(ignoring("UNSUPPORTED_OPERATION"));
  }

  async #send(message: Message, request = this.#request): Promise<string> {
    const result = await this.#service.send(message, false, request);
    // A task with a log has an artifact, and so never gives a direct reply.
    return (result as { task: Task }).task.id;
  }

  async #cancel(tasks: Summary[]): Promise<void> {
    // The latest goes first, or it would start as the one before it ends.
    for (const { id, status } of tasks.toReversed()) {
      if (!isFinal(status.state)) await this.#service.cancel(id, this.#request).catch(ignoring("TASK_NOT_CANCELABLE"));
    }
  }
}
