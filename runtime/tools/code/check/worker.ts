// The thread that checks scripts' types. It parses the standard library once.

import { parentPort } from "node:worker_threads";
import type Ts from "typescript6";
import { distPath } from "../../../core/dist.js";
import { oneLine } from "../../../core/text.js";
import { ts } from "../../../schema/typescript/compiler.js";
import { asFunction } from "../sandbox/messages.js";
import type { CheckRequest } from "./check.js";

const MOST_ERRORS = 10;
const LONGEST_ERROR = 600;
const [SCRIPT, TOOLS, GLOBALS] = ["/script.ts", "/tools.ts", "/globals.d.ts"];
const LIBRARY = /^\/lib\.[\w.]+\.d\.ts$/;

/** What the sandbox has besides the language itself. */
const GLOBALS_TEXT = `declare const console: Record<"log" | "info" | "warn" | "error" | "debug", (...values: unknown[]) => void>;
declare function atob(base64: string): string;
declare function btoa(bytes: string): string;
declare function queueMicrotask(job: () => void): void;`;

/** Names that the standard library declares, and the sandbox lacks. */
const ABSENT = new Set(["Intl", "Atomics", "WeakRef", "FinalizationRegistry"]);
/** The errors for a name that is not there, whose advice is to install types or change the library. */
const UNKNOWN_NAME = /^(Cannot find name '\w+'\.) Do you need.*/;

const UNTYPED = /'unknown(\[\])*'|does not exist on type '\{\}'/;
/** The errors for an operand of arithmetic, which do not name its type. */
const NOT_A_NUMBER = [2362, 2363];

// Not strict: that would refuse scripts that work, such as one that takes for granted that `find` finds.
const options: Ts.CompilerOptions = {
  target: ts.ScriptTarget.ES2024,
  lib: ["lib.es2025.d.ts"],
  types: [],
  strict: false,
  strictBindCallApply: true,
  noEmit: true,
};

const parsed = new Map<string, Ts.SourceFile | undefined>();
const jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
const parse = (name: string, text: string) =>
  ts.createSourceFile(name, text, { languageVersion: ts.ScriptTarget.ES2024, jsDocParsingMode });

function libraryFile(name: string): Ts.SourceFile | undefined {
  // A script must not have any other file of this machine read, as by a `/// <reference>`.
  if (name !== GLOBALS && !LIBRARY.test(name)) return undefined;
  if (!parsed.has(name)) {
    const text = name === GLOBALS ? GLOBALS_TEXT : ts.sys.readFile(distPath("compiler", name));
    parsed.set(name, text === undefined ? undefined : parse(name, text));
  }
  return parsed.get(name);
}

let oldProgram: Ts.Program | undefined;

function programOf(own: Record<string, Ts.SourceFile>): Ts.Program {
  const host: Ts.CompilerHost = {
    getSourceFile: (name) => own[name] ?? libraryFile(name),
    getDefaultLibFileName: () => "/lib.d.ts",
    getCurrentDirectory: () => "/",
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => "\n",
    fileExists: () => false,
    readFile: () => undefined,
    writeFile() {},
  };
  oldProgram = ts.createProgram([GLOBALS, TOOLS, SCRIPT], options, host, oldProgram);
  return oldProgram;
}

interface Problem {
  start: number;
  text: string;
}

function usesOfAbsent(script: Ts.SourceFile): Problem[] {
  const found: Problem[] = [];
  const visit = (node: Ts.Node) => {
    const used = ts.isPropertyAccessExpression(node) || ts.isNewExpression(node) ? node.expression : undefined;
    if (used && ts.isIdentifier(used) && ABSENT.has(used.text))
      found.push({ start: used.getStart(script), text: `Cannot find name '${used.text}'.` });
    ts.forEachChild(node, visit);
  };
  visit(script);
  return found;
}

/**
 * Whether an error is only that a value's type is not known. Untyped data turns into `unknown` on its way through
 * `Object.values` or a `Set`, and a script that fills an empty object is sound too.
 */
function isAboutUntyped(
  { code, start, length, messageText }: Ts.Diagnostic,
  program: Ts.Program,
  script: Ts.SourceFile,
): boolean {
  if (!NOT_A_NUMBER.includes(code)) return UNTYPED.test(ts.flattenDiagnosticMessageText(messageText, " "));
  const find = (node: Ts.Node): Ts.Node | undefined =>
    node.getStart(script) === start && node.getWidth(script) === length ? node : ts.forEachChild(node, find);
  const operand = find(script);
  return operand !== undefined && program.getTypeChecker().getTypeAtLocation(operand).flags === ts.TypeFlags.Unknown;
}

/** What is wrong with a script, a line for each. */
function check({ code, declarations }: CheckRequest): string[] {
  const script = parse(SCRIPT, asFunction(code));
  const program = programOf({ [SCRIPT]: script, [TOOLS]: parse(TOOLS, declarations) });
  const syntax = program.getSyntacticDiagnostics(script);
  const diagnostics =
    syntax.length > 0
      ? syntax
      : program.getSemanticDiagnostics(script).filter((found) => !isAboutUntyped(found, program, script));
  const problems: Problem[] = diagnostics.map(({ start = 0, messageText }) => ({
    start,
    text: ts.flattenDiagnosticMessageText(messageText, " ").replace(UNKNOWN_NAME, "$1"),
  }));
  const lastLine = script.getLineStarts().length - 1;
  const lines = [...problems, ...usesOfAbsent(script)].map(({ start, text }) => {
    const line = Math.min(script.getLineAndCharacterOfPosition(start).line + 1, lastLine);
    return `line ${line}: ${oneLine(text, LONGEST_ERROR)}`;
  });
  const more = lines.length - MOST_ERRORS;
  return more > 0 ? [...lines.slice(0, MOST_ERRORS), `and ${more} more`] : lines;
}

parentPort?.on("message", (request: CheckRequest) => {
  try {
    parentPort?.postMessage(check(request));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    parentPort?.postMessage(["It is nested too deeply to be checked."]);
  }
});
// The first check also reads the library, which must not count against a script's time.
check({ code: "", declarations: "" });
parentPort?.postMessage("ready");
