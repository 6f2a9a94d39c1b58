import { matcher } from "../../config/filter.js";
import { asObject, jsonForm, stringifyJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import type { Pending } from "../../core/pause.js";
import type { Secrets } from "../../core/secrets.js";
import { isJournalMessage } from "../../loop/journal.js";
import type { ChatMessage, ModelCall } from "../../loop/messages.js";
import type { RunToolEvent } from "../../loop/result.js";
import { recordOf } from "../../loop/tool-calls.js";
import type { Artifact, Part } from "../../protocols/a2a/model.js";
import { textOf } from "../../protocols/a2a/parts.js";
import type { ActivityReporter } from "../activity.js";
import { taskSecrets } from "../caller-seal.js";
import { checkpointOf, type PendingQuestion, type TaskOutcome } from "../checkpoint.js";
import type { ChatProfile } from "../options.js";
import type { TaskRun } from "../run-code.js";
import { paused } from "../run-loop.js";
import { ANSWER } from "../writer.js";
import { CHAT_LOG, type ChatEntry, type ChatEvent, entriesOf, placeOf } from "./log.js";

/** Past this, a log notes calls without their arguments and results. */
const MAX_DETAILS = MiB;

type Logged<Type> = Extract<ChatEntry, { type: Type }>;

/** A pending item does not name its call, so the two are matched by the tool and its arguments. */
const digestOf = (name: string, args: unknown) =>
  process.getBuiltinModule("node:crypto").hash("sha256", stringifyJson([name, args]), "base64url");

/** Writes one run of a chat's task to its log, and puts approvals to the chat's user where the operator allows it. */
export class ChatRecorder {
  readonly profile: ChatProfile;
  readonly #run: TaskRun;
  readonly #secrets: Secrets;
  /** The calls and approvals that are in the log. */
  readonly #logged = new Set<string>();
  /** Those of them that have no result. */
  readonly #open = new Map<string, Logged<"call" | "approval">>();
  /** By the id of a call of this run, the approval that it has waited for. */
  readonly #approvals = new Map<string, string>();
  /** The artifacts that this run need not note. */
  readonly #noted = new Set([CHAT_LOG, ANSWER]);
  #turns = 0;
  #size = 0;

  constructor(run: TaskRun, profile: ChatProfile, secrets: Secrets) {
    this.#run = run;
    this.profile = profile;
    this.#secrets = taskSecrets(run.caller, run.task.caller, secrets);
    const entries = entriesOf(run.task);
    for (const entry of entries) this.#count(entry);
    // The operator may have answered for the user, with other arguments, by which the call is then known.
    for (const [id, answer] of Object.entries(checkpointOf(run.task).answers ?? {})) {
      const [approval, { args }] = [this.#open.get(id), asObject(answer)];
      if (approval && args !== undefined) this.#open.set(id, { ...approval, digest: digestOf(approval.name, args) });
    }
    // Whoever watches from another node may have seen more of a run that was cut off than was stored.
    const parts = entries.map((data) => ({ data }));
    run.writer.artifact(parts, { id: CHAT_LOG, metadata: placeOf(run.task) });
    this.#clearAnswer();
    run.writer.onNamedArtifact = (artifact, append) => this.#noteArtifact(artifact, append);
  }

  /** The tasks whose runs the model must no longer see. */
  get replaces(): string[] | undefined {
    return placeOf(this.#run.task)?.replaces;
  }

  /** Ends a turn that was not the last. Its text moves from the answer to the log. */
  endTurn(text = textOf(this.#partsOf(ANSWER), "")): void {
    this.#add({ type: "turn", text });
  }

  /** Notes an event, and has `activity` show it. A call within another is only shown as it goes, and is not noted. */
  take(event: RunToolEvent, activity: ActivityReporter | undefined): void {
    if (event.type === "tool-progress") return void activity?.report(event);
    // A model may use one id in every turn.
    const id = `${this.#turns}:${event.id}`;
    const { name, args, parentId } = event;
    const isNew = !parentId && !this.#logged.has(id);
    const digest = digestOf(name, args);
    // A call that was refused has only a result.
    const call = (event.type === "tool-call" || isNew) && activity?.report({ ...event, type: "tool-call" });
    const hasRoom = this.#size < MAX_DETAILS;
    if (call && call.type === "tool-call" && isNew)
      this.#add({ type: "call", id, name: call.name, args: hasRoom ? call.args : undefined, digest });
    const taken = [...this.#approvals.values()];
    const approval = this.#approvals.get(id) ?? this.#find("approval", digest, taken)?.id;
    if (approval) this.#approvals.set(id, approval);
    if (event.type === "tool-call") return;
    const shown = activity?.report(event);
    const output = hasRoom && shown?.type === "tool-result" ? shown.output : undefined;
    for (const ended of [id, approval]) {
      if (ended && this.#open.has(ended)) this.#add({ type: "result", id: ended, isError: event.isError, output });
    }
  }

  /** Adds what a run that was cut off did. A log is stored when its run ends, and the conversation at every step. */
  catchUp(messages: readonly ChatMessage[], activity: ActivityReporter | undefined): void {
    const start = messages.findLastIndex((message) => message.role === "user" && message.key === this.#run.task.id);
    const own = start < 0 ? [] : messages.slice(start + 1).filter((message) => !isJournalMessage(message));
    let turn = 0;
    let calls: readonly ModelCall[] = [];
    for (const message of own) {
      if (message.role === "assistant") {
        calls = message.toolCalls ?? [];
        const isAnswer = calls.length === 0 && message === own.at(-1);
        if (++turn > this.#turns && !isAnswer) this.endTurn(this.#run.outputSchema ? "" : message.content);
      } else if (message.role === "tool" && turn === this.#turns) {
        const call = calls.find(({ id }) => id === message.toolCallId);
        const id = `${turn}:${message.toolCallId}`;
        const isDone = this.#logged.has(id) && !this.#open.has(id);
        if (call && !isDone) this.take({ type: "tool-result", ...recordOf(call, message) }, activity);
      }
    }
  }

  /** How the run ends in a chat. `delegated` is whether the agent lets this caller approve, where the chat does not say. */
  settle(outcome: TaskOutcome, delegated: boolean): TaskOutcome {
    const { question, outage } = outcome;
    if (!question || outage) return outcome;
    if (!("pending" in question)) {
      // The next run's answer would take the place of what this one wrote.
      this.endTurn();
      this.#clearAnswer();
      return outcome;
    }
    const { pending, asked } = question;
    if (pending.some(({ id, kind }) => id === asked && kind !== "approval")) return outcome;
    const { delegateApprovals = delegated } = this.profile;
    const isUsers = Array.isArray(delegateApprovals) ? matcher(delegateApprovals) : () => delegateApprovals;
    // The user's approvals come last and together, since `useChat` sends none while a call beside them is open.
    if (pending.every(({ kind, tool }) => kind === "approval" && isUsers(tool))) return this.#ask(question);
    return paused(this.#run, { ...question, asked: undefined }, false, this.#secrets);
  }

  /** Puts an artifact in this run's reply, unless the run only repeats what an earlier one sent. */
  #noteArtifact({ artifactId: id, parts }: Artifact, append: boolean): void {
    if (this.#noted.has(id)) return;
    const earlier = append ? undefined : this.#partsOf(id);
    if (earlier && stringifyJson(earlier) === stringifyJson(parts)) return;
    this.#noted.add(id);
    this.#add({ type: "artifact", id });
  }

  #partsOf(id: string): Part[] | undefined {
    return this.#run.task.artifacts.find(({ artifactId }) => artifactId === id)?.parts;
  }

  #ask(question: PendingQuestion): TaskOutcome {
    const { pending } = question;
    const fresh = pending.filter(({ id }) => !this.#logged.has(id));
    const callIds: (string | undefined)[] = [];
    for (const { tool, args } of fresh) callIds.push(this.#find("call", digestOf(tool, args), callIds)?.id);
    // For the same reason, approvals stand apart from the calls that are shown, unless they cover them all.
    const inPlace = [...this.#open.values()].every(({ type, id }) => type !== "call" || callIds.includes(id));
    fresh.forEach((item, i) => void this.#add(this.#approvalOf(item, inPlace ? callIds[i] : undefined)));
    const parts = [{ text: `Waiting for the chat's user to approve ${pending.map(({ tool }) => tool).join(", ")}.` }];
    const metadata = { approvals: pending.map(({ id }) => id) };
    return { state: "input-required", parts, metadata, question: { ...question, asked: undefined } };
  }

  #approvalOf({ id, tool: name, args }: Pending, callId: string | undefined): ChatEvent {
    const shown = this.#secrets.redactData(args ?? {});
    return { type: "approval", id, name, args: shown, digest: digestOf(name, args), callId };
  }

  #find(type: "call" | "approval", digest: string, except: (string | undefined)[]) {
    return [...this.#open.values()].find(
      (entry) => entry.type === type && entry.digest === digest && !except.includes(entry.id),
    );
  }

  #add(event: ChatEvent): void {
    const entry = jsonForm({ ...event, at: this.#run.task.history.length }) as ChatEntry;
    this.#count(entry);
    this.#run.writer.artifact([{ data: entry }], { id: CHAT_LOG, append: true });
  }

  #count(entry: ChatEntry): void {
    if (entry.type === "turn") return void this.#turns++;
    if (entry.type === "artifact") return;
    this.#size += stringifyJson(entry).length;
    if (entry.type === "result") return void this.#open.delete(entry.id);
    this.#logged.add(entry.id);
    this.#open.set(entry.id, entry);
  }

  #clearAnswer(): void {
    this.#run.writer.artifact([{ text: "" }], { id: ANSWER });
  }
}
