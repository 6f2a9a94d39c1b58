// Checks what an operator answers, to a task or to a call that waits.
import { defined, isObject, type JsonObject, jsonForm, mapScalars, stringifyJson } from "../../core/json.js";
import type { Secrets } from "../../core/secrets.js";
import { adaptSchema } from "../../schema/adapt.js";
import { readAnswer } from "../../schema/answer.js";
import { TaskError } from "../../tasks/errors.js";
import type { InboxItem, ItemAnswer } from "./generated/operator.js";

type Asked = Pick<InboxItem, "kind" | "tool" | "args" | "inputSchema" | "schema">;

/** The refusal of an answer. */
export const invalid = (message: string) => new TaskError("INVALID_PARAMS", message);
const checkOf = (schema: JsonObject) => adaptSchema(schema, "input", "The schema");

/** `edited`, in which each text that is as the operator was shown it is again as in `original`. */
function unredacted(edited: unknown, original: unknown, secrets: Secrets): unknown {
  if (typeof original === "string") return edited === secrets.redact(original) ? original : edited;
  if (Array.isArray(edited) && Array.isArray(original)) {
    return edited.map((item, at) => unredacted(item, original[at], secrets));
  }
  if (!isObject(edited) || !isObject(original)) return edited;
  return Object.fromEntries(
    Object.entries(edited).map(([key, item]) => [key, unredacted(item, original[key], secrets)]),
  );
}

/** The arguments that an edit stands for. The operator saw labels in the place of secrets, and no tool may get those. */
function editedArgs(edited: JsonObject, original: unknown, secrets: Secrets): unknown {
  const hidden = new Set<string>();
  mapScalars(original, (item) => {
    for (const [form, label] of typeof item === "string" ? secrets.forms() : []) {
      if ((item as string).includes(form)) hidden.add(label);
    }
    return item;
  });
  if (hidden.size === 0) return edited;
  const args = unredacted(edited, original, secrets);
  const label = [...hidden].find((one) => stringifyJson(args).includes(one));
  if (label === undefined) return args;
  throw invalid(`${label} stands for a secret. Leave the value that has it as and where it is, or take it out.`);
}

/** An answer as the loop, the skill or the tool takes it. One that does not fit is refused, while it can still be mended. */
export async function checkedAnswer(item: Asked, given: Omit<ItemAnswer, "id">, secrets: Secrets): Promise<unknown> {
  const { approved, reason, answer } = given;
  if (item.kind !== "approval") {
    if (answer === undefined || (approved ?? given.args) !== undefined) {
      throw invalid('A question takes only an "answer".');
    }
    // A no declines a tool's question.
    const schema = item.tool && answer === false ? undefined : item.schema;
    const problem = schema && (await readAnswer(answer, checkOf(schema))).problem;
    if (problem !== undefined) throw invalid(`The answer does not fit. ${problem}`);
    return jsonForm(answer);
  }
  if (approved === undefined || answer !== undefined) throw invalid('An approval takes "approved": true or false.');
  if (given.args && !approved) throw invalid('"args" go only with "approved": true.');
  const args = given.args && editedArgs(given.args, item.args, secrets);
  const problem = args && item.inputSchema ? (await checkOf(item.inputSchema).parse(args)).problem : undefined;
  if (problem !== undefined) {
    throw invalid(`The arguments do not fit "${item.tool}". ${secrets.redactMessage(problem)}`);
  }
  return jsonForm(defined({ approved, args, reason }));
}
