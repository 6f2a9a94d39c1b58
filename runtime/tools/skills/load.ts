import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { SkillsDir } from "../../config/config.js";
import { selectNames } from "../../config/filter.js";
import { readTextFile } from "../../core/document.js";
import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asText, asTexts, defined, isDeeperThan, isObject, type SchemaObject, tryJson } from "../../core/json.js";
import { MAX_DEPTH, MiB } from "../../core/limits.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { codeOf, messageOf, oneLine } from "../../core/text.js";
import { isSkillFile, isSkipped } from "./files.js";
import { parseSkillDocument } from "./front-matter.js";
import type { Skill } from "./skill.js";

type Warn = (message: string) => void;

const LARGEST_SKILL = MiB;
const LONGEST_NAME = 128;
const DEEPEST = 6;

/** The SKILL.md files in and below `dir`. Links are followed, as installers make them; a skill's own folders are not. */
function findSkillFiles(dir: string, seen: Set<string>, warn: Warn, depth = 0): string[] {
  const real = realpathSync.native(dir);
  if (seen.has(real)) return [];
  seen.add(real);
  const entries = readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  const main = entries.find(({ name }) => isSkillFile(name));
  const own = main ? [join(dir, main.name)] : [];
  if ((main && depth > 0) || depth === DEEPEST) return own;
  const below = entries.flatMap((entry) => {
    const path = join(dir, entry.name);
    try {
      const isFolder = !isSkipped(entry.name) && (entry.isSymbolicLink() ? statSync(path) : entry).isDirectory();
      return isFolder ? findSkillFiles(path, seen, warn, depth + 1) : [];
    } catch (error) {
      warn(`${oneLine(path)} cannot be read (${codeOf(error)}).`);
      return [];
    }
  });
  return [...own, ...below];
}

function schemaOf(given: unknown, key: string): SchemaObject | undefined {
  if (given === undefined || given === null) return undefined;
  const schema = typeof given === "string" ? tryJson(given, JSON.parse) : given;
  if (isObject(schema) && !isDeeperThan(schema, MAX_DEPTH)) return schema;
  throw new Error(`"${key}" must be a JSON Schema object, at most ${MAX_DEPTH} levels deep`);
}

/** A tool's name with what it has in brackets, which may hold one more pair: `Bash(echo $(date))`. */
const TOOL_ENTRY = /([\w*][\w*.:-]*)(?:\s*(\((?:[^()]|\([^()]*\))*\)))?/g;

/** The entries of a list of tools, between spaces or commas or in a YAML list. */
function toolsOf(given: unknown, key: string): string[] | undefined {
  const text = asText(given)?.trim();
  if (!text) return undefined;
  // Without its brackets, `Bash(git log *` would allow every command.
  if (/[()]/.test(text.replace(TOOL_ENTRY, ""))) throw new Error(`"${key}" has a bracket that pairs with no other`);
  return Array.from(text.matchAll(TOOL_ENTRY), ([, name, scope = ""]) => name + scope);
}

async function readSkill(path: string): Promise<Skill> {
  if (!statSync(path).isFile()) throw new Error("it is not an ordinary file");
  const { fields, body } = await parseSkillDocument(readTextFile(path, LARGEST_SKILL));
  const description = asText(fields.description);
  if (!description) throw new Error('its front matter has no "description", which is how a model finds a skill');
  const dir = dirname(path);
  const list = (value: unknown) => (asTexts([value].flat()).length > 0 ? asTexts([value].flat()) : undefined);
  return defined({
    name: oneLine(asText(fields.name) ?? basename(dir), LONGEST_NAME),
    description,
    inputSchema: schemaOf(fields.inputSchema, "inputSchema"),
    outputSchema: schemaOf(fields.outputSchema, "outputSchema"),
    instructions: body,
    dir,
    tags: list(fields.tags),
    examples: list(fields.examples),
    disableModelInvocation: /\b(true|yes|on|1)\b/i.test(String(fields.disableModelInvocation)) || undefined,
    userInvocable: /\b(false|no|off|0)\b/i.test(String(fields.userInvocable)) ? false : undefined,
    allowedTools: toolsOf(fields.allowedTools, "allowed-tools"),
    disallowedTools: toolsOf(fields.disallowedTools, "disallowed-tools"),
    idempotent: fields.idempotent === true || undefined,
  });
}

async function loadFolder({ path, required, only, except }: SkillsDir, warn: Warn): Promise<Skill[]> {
  const dir = resolve(expand(path, "skillsDir"));
  const leaveOut = (message: string) => {
    if (required) throw new ConfigError("config", message);
    warn(`A skill is left out. ${message}`);
  };
  let paths: string[];
  try {
    paths = findSkillFiles(dir, new Set(), leaveOut);
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    const why = { ENOENT: "there is no such folder", ENOTDIR: "it is not a folder" }[codeOf(error)];
    const message = `Cannot read the skills in ${oneLine(dir)}: ${why ?? messageOf(error)}. Check "skillsDir".`;
    if (required !== false) throw new ConfigError("config", message);
    warn(message);
    return [];
  }
  const skills: Skill[] = [];
  for (const file of paths) {
    try {
      skills.push(await readSkill(file));
    } catch (error) {
      leaveOut(
        error instanceof ConfigError ? error.message : `${oneLine(file)}: ${messageOf(error).replace(/\.$/, "")}.`,
      );
    }
  }
  const names = skills.map(({ name }) => name);
  const kept = new Set(selectNames(names, { only, except }, `the skills in ${oneLine(path)}`));
  return skills.filter(({ name }) => kept.has(name));
}

const FOLDER_OPTIONS: OptionTable<SkillsDir> = {
  path: "any",
  only: "any",
  except: "any",
  enabled: "boolean",
  required: "boolean",
};

/** The skills in some folders. One that cannot be read is left out with a warning; two of one name are an error. */
export async function loadSkills(folders: readonly (string | URL | SkillsDir)[], warn: Warn): Promise<Skill[]> {
  const byName = new Map<string, Skill>();
  for (const given of folders) {
    const named = given instanceof URL ? fileURLToPath(given) : given;
    const folder = typeof named === "string" ? { path: named } : named;
    checkOptions(folder, FOLDER_OPTIONS, '"skillsDir"');
    if (!asText(folder.path)) throw new ConfigError("usage", '"skillsDir" needs the path of a folder.');
    if ((folder as SkillsDir).enabled === false) continue;
    for (const skill of await loadFolder(folder, warn)) {
      const places = [byName.get(skill.name)?.dir, skill.dir].filter((dir) => dir !== undefined);
      // Installers link one skill into the folders of several editors.
      if (places.length > 1 && new Set(places.map((dir) => realpathSync.native(dir))).size > 1) {
        const where = oneLine(places.sort().join(" and "), 1000);
        throw new ConfigError(
          "config",
          `Two skills are named "${skill.name}", in ${where}. Rename one, or list it in "except".`,
        );
      }
      byName.set(skill.name, skill);
    }
  }
  return [...byName.values()];
}
