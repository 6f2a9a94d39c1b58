import { ConfigError } from "../core/errors.js";
import { asText, isObject, jsonForm } from "../core/json.js";
import { suggestion } from "../core/options.js";
import { Secrets } from "../core/secrets.js";
import { oneLine } from "../core/text.js";
import type { Caller } from "../core/tool.js";
import type { ConversationStore } from "../loop/conversations/store.js";
import { ANY_TASK, type Message } from "../protocols/a2a/model.js";
import { dataOf, textOf } from "../protocols/a2a/parts.js";
import { adaptSchema } from "../schema/adapt.js";
import { readAnswer } from "../schema/answer.js";
import { allowedSkills } from "../tools/skills/catalogue.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { describeSchema, plainAnswer, readValue, requestOf, textInput } from "./answers.js";
import { logOf } from "./chat/log.js";
import type { ChatRecorder } from "./chat/recorder.js";
import { asking, checkpointOf, failure, namedSkill, type TaskCheckpoint, type TaskOutcome } from "./checkpoint.js";
import type { TaskContext, TaskHandler } from "./context.js";
import { TaskError } from "./errors.js";
import type { ChatProfile, TaskServiceOptions } from "./options.js";
import { runCode, type TaskRun } from "./run-code.js";
import { type LoopSetup, runLoop } from "./run-loop.js";
import { type ApprovalSetup, runApproved } from "./skill-approval.js";
import { afterSkill, beforeSkill } from "./skill-hooks.js";
import { agentView, type RunnableSkill, runnable, servedSkills } from "./skills.js";
import type { StoredTask } from "./stores/store.js";

/** Whether another node has a skill, as a newer one may during a deploy. */
type SkillFinder = (name: string) => Promise<boolean> | undefined;

/** Decides what does a task: a skill's code, the loop or the handler, or first a question to the caller. */
export class TaskDispatcher {
  readonly #skills: Map<string, RunnableSkill>;
  readonly #allow: ToolSet["allow"];
  readonly #hooks: ToolSet["hooks"];
  readonly #handler: TaskHandler | undefined;
  readonly #loop: LoopSetup | undefined;
  readonly #approval: ApprovalSetup;
  /** The tools for a task of each skill whose front matter changes them. */
  readonly #views: Map<string, ToolSet>;
  readonly #isElsewhere: SkillFinder;
  readonly #chat: ChatProfile;
  readonly #secrets = new Secrets();

  /** Without `works`, this process only accepts tasks, and needs nothing that does them. */
  constructor(toolkit: ToolSet, options: TaskServiceOptions, works: boolean, isElsewhere: SkillFinder) {
    this.#isElsewhere = isElsewhere;
    const { client, handler, delegateApprovals = false, anonymous = false } = options;
    const skills = servedSkills(toolkit, options.skills).map(runnable);
    const view = agentView(toolkit, options);
    const delegated = (caller: Caller | undefined) =>
      (typeof delegateApprovals === "function" ? delegateApprovals(caller) : delegateApprovals) === true;
    this.#skills = new Map(skills.map((skill) => [skill.name, skill]));
    this.#allow = toolkit.allow;
    this.#hooks = toolkit.hooks;
    this.#handler = handler;
    this.#chat = options.chat ?? {};
    for (const known of [toolkit.secrets, client?.config?.().model.secrets]) if (known) this.#secrets.include(known);
    this.#loop = client && {
      client,
      toolkit: view,
      anonymous,
      delegated,
      showTools: options.showTools,
      secrets: this.#secrets,
    };
    const waitFor = [...new Set([client?.config?.().options.waitFor, toolkit.waitFor])].filter(
      (ask) => ask !== undefined,
    );
    this.#approval = { tests: toolkit.approvalTests, waitFor, delegated, secrets: this.#secrets };
    const guarded = skills.filter(
      (skill) => skill.allowedTools ?? skill.disallowedTools ?? skill.disableModelInvocation,
    );
    this.#views = new Map(guarded.map(({ name }) => [name, agentView(toolkit, options, name)]));
    if (handler || client || !works) return;
    const loopSkill = skills.find((skill) => !skill.run);
    if (loopSkill) {
      const advice = 'Pass a "client" to serve(), give the skill a "run", or leave it out of "a2a.skills".';
      throw new ConfigError("usage", `The skill "${loopSkill.name}" is done by a model. ${advice}`);
    }
    if (skills.length === 0) {
      throw new ConfigError(
        "usage",
        'The agent has nothing to do tasks with. Give it a "client", a skill or an "a2a.handler".',
      );
    }
  }

  /** The skills that this process has, or `undefined` where its handler does any. */
  get skills(): string[] | undefined {
    return this.#handler && this.#skills.size === 0 ? undefined : [...this.#skills.keys()];
  }

  /** The skill for a new task, where that is settled. Refuses an unknown one, and data that does not fit it. */
  async accept(message: Message, caller?: Caller): Promise<string | undefined> {
    const skills = this.#allow ? await this.#skillsFor(caller) : this.#skills;
    const name = this.#unlessAny(namedSkill(message)) ?? (skills.size === 1 ? skills.keys().next().value : undefined);
    if (name === undefined) {
      // A model is held to the caller's tools. A handler would do a hidden skill's work all the same.
      const isShutOut = skills.size === 0 && this.#skills.size > 0 && (this.#handler || !this.#loop);
      if (isShutOut) throw new TaskError("INVALID_PARAMS", "This agent has no skill for this caller.");
      return undefined;
    }
    const skill = skills.get(name);
    if (!skill) {
      if (!this.skills || (await this.#isElsewhere(name))) return name;
      const hint = suggestion(name, [...skills.keys()]);
      throw new TaskError("INVALID_PARAMS", `This agent has no skill "${oneLine(name, 100)}".${hint}`);
    }
    const data = skill.input && dataOf(message.parts);
    const problem = data === undefined ? undefined : (await skill.input?.parse(data))?.problem;
    if (problem !== undefined) throw new TaskError("INVALID_PARAMS", `The input does not fit "${name}". ${problem}`);
    return name;
  }

  /** Whether a run that was cut off can be started again without doing anything twice. */
  repeatable(task: StoredTask, keepsProgress: boolean): boolean {
    const name = this.#skillOf(task);
    const skill = name === undefined ? undefined : this.#skills.get(name);
    return this.#handler || skill?.run ? skill?.idempotent === true : keepsProgress;
  }

  /** Does a task as far as it can go. What it settles about the task on the way is noted in `checkpoint`. */
  run(run: TaskRun, checkpoint: TaskCheckpoint, conversations: () => ConversationStore): Promise<TaskOutcome> {
    if (!logOf(run.task)) return this.#dispatch(run, checkpoint, conversations);
    return import("./chat/recorder.js").then(async ({ ChatRecorder }) => {
      const chat = new ChatRecorder(run, this.#chat, this.#secrets);
      const outcome = await this.#dispatch(run, checkpoint, conversations, chat);
      return chat.settle(outcome, this.#approval.delegated(run.caller));
    });
  }

  async #dispatch(
    run: TaskRun,
    checkpoint: TaskCheckpoint,
    conversations: () => ConversationStore,
    chat?: ChatRecorder,
  ): Promise<TaskOutcome> {
    const { history } = run.task;
    const { question } = checkpoint;
    const latest = history.at(-1) as Message;
    const skills = this.#allow ? await run.scope.race(this.#skillsFor(run.caller)) : this.#skills;
    checkpoint.skill = this.#skillOf(run.task, skills);
    if (question?.by === "input") checkpoint.inputAt = history.length - 1;
    const skill = checkpoint.skill === undefined ? undefined : this.#skills.get(checkpoint.skill);
    if (skill && !skills.has(skill.name))
      return { state: "rejected", parts: [{ text: "The caller may no longer use this skill." }] };
    run.skill = checkpoint.skill;
    run.outputSchema = skill?.output;
    if (checkpoint.skill !== undefined && !skill && !this.#handler) {
      return failure(
        "The agent no longer has this skill.",
        new Error(`This process has no skill "${checkpoint.skill}".`),
      );
    }
    const code = this.#handler ? (_: unknown, task: Parameters<TaskHandler>[0]) => this.#handler?.(task) : skill?.run;
    const request = requestOf(history, checkpoint.inputAt);
    run.message = question?.by === "code" ? latest : request;
    let input: unknown;
    // A model can read a request in words. Code must be given what its schema says.
    if (skill?.input && (code || dataOf(request.parts) !== undefined)) {
      const parsed = await readValue(request, skill.input, checkpoint.inputAt !== undefined);
      if (parsed.problem !== undefined) {
        const text = `"${skill.name}" needs structured input. ${parsed.problem}\n${describeSchema(skill.input.json)}`;
        return asking({ by: "input" }, [{ text }], { schema: skill.input.json });
      }
      input = parsed.value;
    }
    const view = skill && this.#views.get(skill.name);
    if (!code)
      return this.#loop
        ? runLoop({ ...this.#loop, toolkit: view ?? this.#loop.toolkit, chat }, run, conversations(), skill)
        : whichSkill(skills);

    if (!skill?.input) input = textInput(request);
    const hooks = this.#hooks;
    if (skill && hooks) {
      const prepared = await beforeSkill(hooks, run, skill, input);
      if (!("args" in prepared)) return prepared;
      input = prepared.args;
    }
    const start = (resumed: TaskContext["resumed"]) => {
      const runWith = (given: unknown) =>
        runCode(run, (task) => code(given, task), resumed, skill && hooks && afterSkill(hooks, run, skill, given));
      const mayAsk = this.#approval.tests.length > 0 || question?.by === "approval";
      return skill && mayAsk ? runApproved(this.#approval, run, skill, input, runWith) : runWith(input);
    };
    if (question?.by !== "code") return start(undefined);
    let answer = checkpoint.answers ? checkpoint.answers.answer : plainAnswer(latest);
    if (isObject(question.schema)) {
      const schema = adaptSchema(question.schema, "input", "The schema of task.ask");
      const parsed = await (checkpoint.answers ? readAnswer(answer, schema) : readValue(latest, schema, true));
      if (parsed.problem !== undefined) {
        const text = `That answer does not fit. ${parsed.problem}\n${describeSchema(schema.json)}`;
        return asking(question, [...question.parts, { text }], question);
      }
      answer = parsed.value;
    }
    return start({ answer, state: jsonForm(question.state) });
  }

  /** The skill that was settled, or that the answer to `whichSkill` names among `skills`. */
  #skillOf(task: StoredTask, skills = this.#skills): string | undefined {
    const { skill, question } = checkpointOf(task);
    if (question?.by !== "routing") return this.#unlessAny(skill);
    const answer = task.history.at(-1) as Message;
    const said = (namedSkill(answer) ?? asText(dataOf(answer.parts)) ?? textOf(answer.parts)).trim();
    if (skills.has(said)) return said;
    return [...skills.keys()].find((name) => name.toLowerCase() === said.toLowerCase());
  }

  /** The card of an agent with no skills lists one for any task, and to name that is to name none. */
  #unlessAny(name: string | undefined): string | undefined {
    return name === ANY_TASK && this.#skills.size === 0 ? undefined : name;
  }

  /** The skills that the toolkit's `allow` gives to `caller`. */
  async #skillsFor(caller: Caller | undefined): Promise<Map<string, RunnableSkill>> {
    const allowed = await allowedSkills([...this.#skills.values()], this.#allow, caller);
    return new Map(allowed.map((skill) => [skill.name, skill]));
  }
}

function whichSkill(skills: Map<string, RunnableSkill>): TaskOutcome {
  const lines = [...skills.values()].map(({ name, description }) => `- ${name}: ${oneLine(description)}`);
  const text = ["Which skill should do this? Answer with its name.", ...lines].join("\n");
  return asking({ by: "routing" }, [{ text }], { schema: { type: "string", enum: [...skills.keys()] } });
}
