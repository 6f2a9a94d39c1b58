import { distinctToolName } from "../../client/tool-names.js";
import { ConfigError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { suggestion } from "../../core/options.js";
import { oneLine } from "../../core/text.js";
import type { Caller, Tool } from "../../core/tool.js";
import type { AllowTest } from "../checks.js";
import { defineTool } from "../define-tool.js";
import type { Skill } from "./skill.js";

/** The tool through which a model loads skills. */
export const SKILL_TOOL = "skill";

// The length that agentskills.io allows.
const LONGEST_DESCRIPTION = 1024;

const hasInstructions = (skill: Skill) => skill.instructions !== undefined;
const isListed = (skill: Skill) => hasInstructions(skill) && (!skill.disableModelInvocation || skill.invoked);

/** The name of the tool for a skill that is done by code. */
export function skillToolName({ name }: Skill): string {
  return distinctToolName(`${SKILL_TOOL}_${name}`);
}

/** Those of `skills` that a toolkit's `allow` gives to `caller`. */
export async function allowedSkills<T extends Skill>(
  skills: readonly T[],
  allow: AllowTest | undefined,
  caller: Caller | undefined,
): Promise<readonly T[]> {
  if (!allow) return skills;
  const allowed = await Promise.all(skills.map((skill) => allow(skillToolName(skill), caller)));
  return skills.filter((_, i) => allowed[i]);
}

/** The skills of folders and of code. One in code replaces a folder's of the same name. */
export function mergeSkills(loaded: readonly Skill[], inCode: readonly Skill[]): Skill[] {
  const names = new Set<string>();
  for (const skill of inCode) {
    if (!isObject(skill) || typeof skill.name !== "string" || skill.name === "") {
      throw new ConfigError("usage", '"skills" takes what defineSkill() gives. For a folder, use "skillsDir".');
    }
    if (names.has(skill.name)) throw new ConfigError("usage", `Two skills are named "${oneLine(skill.name)}".`);
    names.add(skill.name);
  }
  return [...loaded.filter(({ name }) => !names.has(name)), ...inCode];
}

/** What a model is told about the skills that it can load, or an empty string where there is none. */
export function cataloguePrompt(skills: readonly Skill[]): string {
  const lines = skills
    .filter(isListed)
    .map(({ name, description = "" }) => `- ${name}: ${oneLine(description, LONGEST_DESCRIPTION)}`);
  if (lines.length === 0) return "";
  const lead = `Skills hold instructions for particular jobs. When a job fits one, load it with the "${SKILL_TOOL}" tool first, and follow it.`;
  return `${lead}\n\nAvailable skills:\n${lines.join("\n")}`;
}

/** What loading a skill gives a model: its instructions, and the names of its files. */
export async function skillText({ name, instructions = "", dir }: Skill): Promise<string> {
  const files = dir === undefined ? "" : await (await import("./files.js")).describeFiles(dir);
  return [`# Skill: ${name}`, instructions, files].filter(Boolean).join("\n\n");
}

function loader(skills: Skill[], allow: AllowTest | undefined): Tool {
  return defineTool({
    name: SKILL_TOOL,
    description: "Loads the instructions of one of the available skills, or with `file` one of that skill's files.",
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "The skill's name, as in the list of available skills." },
        file: { type: "string", description: "A file of the skill, by its path inside the skill's folder." },
        offset: { type: "integer", minimum: 0, description: "The character of a long file to start from." },
      },
      required: ["name"],
      additionalProperties: false,
    },
    annotations: { readOnlyHint: true },
    idempotent: true,
    async run({ name, file, offset }, { caller, fail }) {
      const [skill] = await allowedSkills(
        skills.filter((known) => known.name === name),
        allow,
        caller,
      );
      if (!skill) {
        const names = (await allowedSkills(skills, allow, caller)).map((known) => known.name);
        const hint = suggestion(name, names) || ` The skills are: ${oneLine(names.join(", "), 2000)}.`;
        return fail(`There is no skill named "${oneLine(name, 100)}".${hint}`);
      }
      if (!file) return skillText(skill);
      if (skill.dir === undefined) return fail(`The skill ${name} has no files.`);
      return (await import("./files.js")).readSkillFile(skill.dir, file, offset);
    },
  });
}

/** The tools that skills add to a toolkit: `skill` for those with instructions, and one for each that is code. */
export function skillTools(skills: readonly Skill[], allow?: AllowTest): Tool[] {
  const listed = skills.filter(isListed);
  const coded = skills.flatMap((skill) =>
    skill.asTool ? { ...skill.asTool(), name: skillToolName(skill), operation: skill.name } : [],
  );
  return [...(skills.some(hasInstructions) ? [loader(listed, allow)] : []), ...coded].map((tool) => ({
    ...tool,
    source: "skill",
  }));
}
