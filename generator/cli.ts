import { ToolnexusError } from "../runtime/core/errors.js";
import { suggestion } from "../runtime/core/options.js";
import { messageOf, oneLine } from "../runtime/core/text.js";
import { VERSION } from "../runtime/core/version.js";
import type { CommandLine, FlagTable, Subcommand } from "./commands/command.js";
import { note, say, usageError } from "./terminal/output.js";
import { beVerbose } from "./terminal/verbose.js";

const { parseArgs } = process.getBuiltinModule("node:util");

/** Each command's line in the help, and its code, which loads only when it runs. */
const COMMANDS = {
  generate: ["The default: write clients", () => import("./commands/generate.js")],
  update: ["Fetch peers again, show what changed, print again", () => import("./commands/update.js")],
  check: ["Exit 1 on a breaking change or stale output", () => import("./commands/check.js")],
  learn: ["Type results from real replies", () => import("./commands/learn.js")],
  remove: ["Delete a peer's files", () => import("./commands/remove.js")],
  list: ["Show a peer's signatures and descriptions", () => import("./commands/list.js")],
  call: ["Call one operation", () => import("./commands/call.js")],
  mock: ["Serve a fake of a peer", () => import("./commands/mock.js")],
  login: ["Sign in to a peer", () => import("./commands/login.js")],
  logout: ["Forget a sign-in", () => import("./commands/logout.js")],
  serve: ["Serve the toolkit of a config file", () => import("./commands/serve.js")],
  tasks: ["See, approve, retry and delete a server's tasks", () => import("./commands/tasks.js")],
} satisfies Record<string, [string, () => Promise<{ command: unknown }>]>;

type Name = keyof typeof COMMANDS;

const GLOBAL_OPTIONS = {
  verbose: { type: "boolean", help: "Show the traffic with peers and their logs on stderr, without secrets" },
  help: { type: "boolean", short: "h", help: "Show this help" },
  version: { type: "boolean", short: "v", help: "Show the version" },
} satisfies FlagTable;

function isCommand(word: string | undefined): word is Name {
  return word !== undefined && Object.hasOwn(COMMANDS, word);
}

async function load(name: Name): Promise<Subcommand> {
  return (await COMMANDS[name][1]()).command as unknown as Subcommand;
}

function table(title: string, rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return [title, ...rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`)].join("\n");
}

function help(name: Name, { usage, description, options }: Subcommand): string {
  const flags = Object.entries<FlagTable[string]>({ ...options, ...GLOBAL_OPTIONS }).map(
    ([flag, { short, value, multiple, help }]): [string, string] => [
      `${short ? `-${short},` : "   "} --${flag}${value ? ` ${value}` : ""}${multiple ? "..." : ""}`,
      help,
    ],
  );
  const blocks = [
    ["Usage:", ...usage.map((form) => `  toolnexus-gen ${form}`)].join("\n"),
    description,
    table("Options:", flags),
  ];
  const others = Object.entries(COMMANDS).map(([word, [about]]): [string, string] => [word, about]);
  if (name === "generate") blocks.push(table("Commands, each with its own --help:", others));
  return blocks.join("\n\n");
}

function tokenise(args: string[], options: FlagTable) {
  return parseArgs({ args, options, strict: false, allowPositionals: true, tokens: true }).tokens;
}

function parse(args: string[], command: Subcommand): CommandLine {
  const options: FlagTable = { ...command.options, ...GLOBAL_OPTIONS };
  const tokens = tokenise(args, options);
  const seen = new Set<string>();
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    if (!Object.hasOwn(options, token.name)) {
      const hint = suggestion(
        token.rawName,
        Object.keys(options).map((flag) => `--${flag}`),
      );
      throw usageError(`Unknown option ${oneLine(token.rawName, 40)}.${hint}`);
    }
    const { type, multiple } = options[token.name] as FlagTable[string];
    if (type === "string" && !multiple && seen.has(token.name)) throw usageError(`--${token.name} is given twice.`);
    seen.add(token.name);
  }
  const end = command.takesCommand ? tokens.find(({ kind }) => kind === "option-terminator")?.index : undefined;
  const rest = end === undefined ? [] : args.slice(end + 1);
  if (end !== undefined && rest.length === 0) throw usageError("A command must follow `--`.");
  try {
    return { ...parseArgs({ args: args.slice(0, end), options, allowPositionals: true }), rest };
  } catch (error) {
    throw usageError(oneLine(messageOf(error)));
  }
}

/** The command that a line names. Flags may come before it, and a line that names none generates. */
async function findCommand(args: string[]): Promise<[Name, string[]]> {
  const [first, second] = args;
  if (first === "help") return [isCommand(second) ? second : "generate", ["--help"]];
  if (isCommand(first)) return [first, args.slice(1)];
  const word = tokenise(args, (await load("generate")).options).find(({ kind }) => kind !== "option");
  if (word?.kind !== "positional") return ["generate", args];
  return isCommand(word.value) ? [word.value, args.toSpliced(word.index, 1)] : ["generate", args];
}

/** Runs a command line, and gives the exit status: 0 done, 1 failed, 2 wrong usage. */
export async function runCommand(args: string[]): Promise<number> {
  let helpLine = "toolnexus-gen --help";
  try {
    const [name, rest] = await findCommand(args);
    if (name !== "generate") helpLine = `toolnexus-gen ${name} --help`;
    const command = await load(name);
    const line = parse(rest, command);
    if (line.values.verbose) beVerbose();
    if (!line.values.help && !line.values.version) return await command.run(line);
    say(line.values.help ? help(name, command) : VERSION);
    return 0;
  } catch (error) {
    const isUsage = error instanceof ToolnexusError && error.code === "usage";
    const [word = ""] = args;
    const namesNothing = error instanceof ToolnexusError && "unknownName" in error && error.unknownName === word;
    const mistyped = namesNothing && suggestion(word, Object.keys(COMMANDS));
    note(`error: ${mistyped ? `There is no command "${word}".${mistyped}` : messageOf(error)}`);
    if (isUsage) note(`See \`${helpLine}\`.`);
    return isUsage || mistyped ? 2 : 1;
  }
}
