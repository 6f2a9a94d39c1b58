// A chat is a conversation of its caller, and each message of the user starts a task in it or answers a task's question.

import { MiB } from "../../core/limits.js";
import { weigh } from "../../core/memory.js";
import { isFinal, isPaused, type Message, type Task } from "../../protocols/a2a/model.js";
import { CHAT_LOG, type ChatPlace } from "../../tasks/chat/log.js";
import { TaskError, type TaskErrorReason } from "../../tasks/errors.js";
import type { TaskRequest, TaskService } from "../../tasks/service.js";
import { HttpRefusal } from "../http/refusal.js";
import { badRequest, type ChatInput, type ChatPrompt } from "./input.js";
import { type ChatReply, repliesOf } from "./replies.js";
import { cachedSummary, digestOf, summarise, type TaskSummary } from "./summary.js";

/** How many of a chat's latest tasks are read, and how much of them a reloaded page gets. */
const MAX_TASKS = 500;
const MAX_HISTORY_BYTES = 16 * MiB;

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
    const latest = tasks.at(-1);
    if (!prompt) {
      const answered = tasks.filter((task) => task.approvals.some((id) => approvals.has(id)));
      if (approvals.size > 0 && answered.length === 0)
        throw badRequest("This chat's user was asked for no such approval.");
      for (const task of answered) await this.#approve(task, approvals);
      return (answered.at(-1) ?? latest)?.id;
    }
    // A client sends old answers again, and may hold some that the user left unfinished to write this message.
    const approved = tasks.filter(({ asking }) => asking.length > 0 && asking.every((id) => approvals.has(id)));
    for (const task of approved) await this.#approve(task, approvals);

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
    if (latest && isPaused(latest.state) && !approved.includes(latest)) {
      if (latest.asking.length === 0) {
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
  async #tasks(): Promise<TaskSummary[]> {
    const tasks: TaskSummary[] = [];
    for (const place of await this.#service.inConversation(this.id, MAX_TASKS, this.#request)) {
      const summary = cachedSummary(place) ?? (await this.#read(place.id).then((task) => task && summarise(task)));
      if (summary) tasks.push(summary);
    }
    const replaced = new Set(tasks.flatMap(({ replaces }) => replaces));
    return tasks.filter(({ id }) => !replaced.has(id)).sort((a, b) => a.order - b.order || (a.id < b.id ? -1 : 1));
  }

  /** A task that was listed, unless it has just expired. */
  #read(id: string): Promise<Task | undefined> {
    return this.#service.read(id, this.#request).catch(ignoring("TASK_NOT_FOUND"));
  }

  #messageOf({ id, parts }: ChatPrompt): Message {
    return { messageId: `${this.id}:${id}`, role: "user", contextId: this.id, parts, metadata: { chatMessageId: id } };
  }

  async #start(prompt: ChatPrompt, latest: TaskSummary | undefined, replaced: TaskSummary[]) {
    const message = this.#messageOf(prompt);
    if (replaced.length > 0) message.messageId += `:${latest?.id}`;
    // A run that fails before the model's first turn leaves the conversation as it was, with what it was to replace.
    const left = latest?.state === "completed" ? [] : (latest?.replaces ?? []);
    const replaces = [...new Set([...left, ...replaced.flatMap((task) => [...task.replaces, task.id])])];
    const metadata: ChatPlace = { order: Math.max(Date.now(), (latest?.order ?? 0) + 1), replaces };
    return this.#send(message, { ...this.#request, artifacts: [{ artifactId: CHAT_LOG, parts: [], metadata }] });
  }

  async #approve({ id: taskId, asking, questionId }: TaskSummary, given: ChatInput["approvals"]): Promise<void> {
    const asked = asking.filter((id) => given.has(id));
    if (asked.length === 0) return;
    const parts = [{ data: { approvals: Object.fromEntries(asked.map((id) => [id, given.get(id)])) } }];
    const messageId = `${questionId}:answer`;
    await this.#send({ messageId, role: "user", taskId, parts }).catch(ignoring("UNSUPPORTED_OPERATION"));
  }

  async #send(message: Message, request = this.#request): Promise<string> {
    const result = await this.#service.send(message, false, request);
    // A task with a log has an artifact, and so never gives a direct reply.
    return (result as { task: Task }).task.id;
  }

  async #cancel(tasks: TaskSummary[]): Promise<void> {
    // The latest goes first, or it would start as the one before it ends.
    for (const { id, state } of tasks.toReversed()) {
      if (!isFinal(state)) await this.#service.cancel(id, this.#request).catch(ignoring("TASK_NOT_CANCELABLE"));
    }
  }
}
