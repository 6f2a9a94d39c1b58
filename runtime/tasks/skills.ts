import { ConfigError } from "../core/errors.js";
import { isObject } from "../core/json.js";
import { suggestion } from "../core/options.js";
import { type AdaptedSchema, adaptSchema, type Schema } from "../schema/adapt.js";
import type { Skill } from "../tools/skills/skill.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import type { ViewOptions } from "../tools/toolkit/view.js";
import type { TaskContext } from "./context.js";

/** A skill with what is needed to do it. */
export interface RunnableSkill extends Skill {
  input?: AdaptedSchema | undefined;
  output?: AdaptedSchema | undefined;
  /** The output schema as it was given, which for zod checks more than its JSON form does. */
  outputSource?: Schema | undefined;
  run?: ((input: unknown, task: TaskContext) => unknown) | undefined;
}

/** The skills that an agent offers: those that `names` lists, or all. */
export function servedSkills(toolkit: ToolSet, names: readonly string[] | undefined): Skill[] {
  const skills = toolkit.skills();
  if (names === undefined) return skills.filter(({ userInvocable }) => userInvocable !== false);
  if (!Array.isArray(names)) throw new ConfigError("usage", '"a2a.skills" must be a list of names.');
  const known = skills.map((skill) => skill.name);
  for (const name of names) {
    if (known.includes(name)) continue;
    const hint = suggestion(String(name), known) || ` The toolkit has: ${known.slice(0, 20).join(", ") || "none"}.`;
    throw new ConfigError("usage", `"a2a.skills" names "${name}", which is not a skill.${hint}`);
  }
  return skills.filter((skill) => names.includes(skill.name));
}

/** What an agent's model has of a toolkit. With `invoked`, for a task that asks for that skill. */
export function agentView(
  toolkit: ToolSet,
  { tools, skills }: Pick<ViewOptions, "tools" | "skills">,
  invoked?: string,
): ToolSet {
  const names = (skills ? servedSkills(toolkit, skills) : toolkit.skills()).map(({ name }) => name);
  return toolkit.view({ tools, skills: names, remote: true, what: '"a2a.tools"', invoked });
}

/** A tool's arguments are an object, so any other input of a skill goes inside one, as `input`. */
export function isWrapped(schema: AdaptedSchema | undefined): boolean {
  return schema?.json.type !== undefined && schema.json.type !== "object";
}

/** The check for one of a skill's schemas, where it has that one. */
export function adaptSkillSchema(
  name: string,
  side: "input" | "output",
  schema: Schema | undefined,
): AdaptedSchema | undefined {
  return schema === undefined ? undefined : adaptSchema(schema, side, `The ${side}Schema of the skill "${name}"`);
}

/** A skill from any source with checks for its schemas. Those of `defineSkill` have their own already. */
export function runnable(skill: RunnableSkill): RunnableSkill {
  const { name, inputSchema, outputSchema } = skill;
  const input = skill.input ?? adaptSkillSchema(name, "input", isObject(inputSchema) ? inputSchema : undefined);
  const output = skill.output ?? adaptSkillSchema(name, "output", isObject(outputSchema) ? outputSchema : undefined);
  return { ...skill, input, output, outputSource: skill.outputSource ?? output?.json };
}
