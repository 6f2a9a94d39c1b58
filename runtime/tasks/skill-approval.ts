// A skill that a caller asks for is a call of its tool, `skill_<name>`, and needs the same approval.
import { asObject, jsonForm } from "../core/json.js";
import type { Pending, WaitFor } from "../core/pause.js";
import type { Secrets } from "../core/secrets.js";
import type { Caller } from "../core/tool.js";
import type { Parsed } from "../schema/adapt.js";
import { readApproval } from "../schema/answer.js";
import { skillToolName } from "../tools/skills/catalogue.js";
import { type ApprovalTest, denialText, editText, isMarked } from "../tools/toolkit/approve.js";
import { answersOf, filePartsOf } from "./answers.js";
import { checkpointOf, type TaskOutcome } from "./checkpoint.js";
import type { TaskRun } from "./run-code.js";
import { paused } from "./run-loop.js";
import { isWrapped, type RunnableSkill } from "./skills.js";

/** Who decides whether a skill's code runs. */
export interface ApprovalSetup {
  tests: readonly ApprovalTest[];
  waitFor: WaitFor[];
  /** Whether this caller may approve their own task. */
  delegated(caller: Caller | undefined): boolean;
  /** Those of the toolkit and of the model. */
  secrets: Secrets;
}

const rejected = (text: string): TaskOutcome => ({ state: "rejected", parts: [{ text: `${text} It did not run.` }] });

/** The operator's answer to this run's approval, which is `true` where none is needed, or else the pause for it. */
async function answerFor(
  { tests, waitFor, delegated, secrets }: ApprovalSetup,
  run: TaskRun,
  skill: RunnableSkill,
  input: unknown,
): Promise<{ answer: unknown } | TaskOutcome> {
  const { task, scope, caller } = run;
  const { question } = checkpointOf(task);
  if (question?.by === "approval") {
    const [answer] = Object.values(answersOf(task, question));
    return answer === undefined ? paused(run, question, delegated(caller), secrets) : { answer };
  }
  const tool = skillToolName(skill);
  const args = isWrapped(skill.input) ? { input } : asObject(input);
  const call = { name: tool, operation: skill.name, args, source: "skill" as const, annotations: undefined, caller };
  if (!(await scope.race(isMarked(tests, call)))) return { answer: true };
  const prompt = `Allow the call of ${tool}?`;
  const pending: Pending = {
    id: crypto.randomUUID(),
    kind: "approval",
    prompt,
    tool,
    args: jsonForm(args),
    taskId: task.id,
    ...(caller && { caller }),
  };
  for (const ask of waitFor) {
    const answer = await scope.race(ask(pending, scope));
    if (answer !== undefined) return { answer };
  }
  const inputSchemas = { [pending.id]: skill.asTool?.().inputSchema };
  return paused(
    run,
    { by: "approval", pending: [pending], asked: undefined, inputSchemas },
    delegated(caller),
    secrets,
  );
}

/** The skill's input in the arguments that the operator gave, which have the form of its tool's. */
async function editedInput({ input }: RunnableSkill, args: unknown): Promise<Parsed> {
  if (input) return input.parse(isWrapped(input) ? asObject(args).input : args);
  const { task } = asObject(args);
  return typeof task === "string" ? { value: { task } } : { problem: '"task" must be text.' };
}

/** Runs a skill's code by `start`, once it is approved where that is needed, and with the input that was approved. */
export async function runApproved(
  setup: ApprovalSetup,
  run: TaskRun,
  skill: RunnableSkill,
  input: unknown,
  start: (input: unknown) => Promise<TaskOutcome>,
): Promise<TaskOutcome> {
  const { question } = checkpointOf(run.task);
  // Code that has asked a question was approved before it started.
  const isResumed = question?.by === "code";
  let edited = isResumed ? question.editedArgs : undefined;
  if (!isResumed) {
    const given = await answerFor(setup, run, skill, input);
    if (!("answer" in given)) return given;
    const { approved, reason, args } = readApproval(given.answer);
    if (!approved) return rejected(denialText(skillToolName(skill), reason));
    edited = jsonForm(args);
  }
  if (edited === undefined) return start(input);
  const parsed = await editedInput(skill, edited);
  if (parsed.problem !== undefined)
    return rejected(`The operator's arguments do not fit "${skill.name}". ${parsed.problem}`);
  if (!isResumed) {
    // Code may read its input from the message too.
    const { input: wrapped, task: text } = asObject(edited);
    const part = skill.input ? { data: isWrapped(skill.input) ? wrapped : edited } : { text: String(text) };
    run.message = { ...run.message, parts: [part, ...filePartsOf(run.message)] };
  }
  const outcome = await start(parsed.value);
  if (outcome.question?.by === "code") return { ...outcome, question: { ...outcome.question, editedArgs: edited } };
  const parts = [...(outcome.parts ?? []), { text: editText(edited) }];
  return { ...outcome, parts, metadata: { ...outcome.metadata, editedArgs: edited } };
}
