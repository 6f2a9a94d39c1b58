import { relative, resolve } from "node:path";
import type Ts from "typescript6";
import type { DetailedChange } from "../diff/change.js";
import { portablePath } from "../project.js";
import { aliasesOf, expressionOf, findMentions, type Word, wordsIn } from "./mentions.js";
import { createProgram, placeOf, type SourceText, ts } from "./project.js";
import { mayBeRefused } from "./refusal.js";
import { Tracer } from "./trace.js";
import { openWorkspace, realPath, type Workspace } from "./workspace.js";

/** A generated client whose peer has changed. */
export interface ChangedClient {
  /** The module as the user's code was written against it. */
  module: SourceText;
  /** The name of the client's type in it. */
  type: string;
  changes: readonly DetailedChange[];
}

/** A place in the user's code. `file` is relative to the current folder, with forward slashes. */
export interface CallSite {
  file: string;
  line: number;
  column: number;
}

/** A real path as a `CallSite` has it. */
export function siteFile(path: string): string {
  return portablePath(relative(realPath("."), path));
}

/** One use of an operation. `input` is unset where the method is handed on, and may be called with anything. */
interface MethodUse {
  changes: readonly DetailedChange[];
  input?: { argument: Ts.Expression | undefined } | undefined;
}

/** Whether a word only names something, or gives it a name whose own uses are followed. */
function isFollowed(word: Word, node: Ts.Node, checker: Ts.TypeChecker): boolean {
  const { parent } = node;
  // An object that is made to fit a declared type hides where its members came from.
  if (ts.isPropertyAssignment(parent) || ts.isShorthandPropertyAssignment(parent)) {
    const isKey = ts.isPropertyAssignment(parent) && parent.name === node;
    return isKey || checker.getContextualType(parent.parent) === undefined;
  }
  return (
    aliasesOf(word).length > 0 || ts.isImportOrExportSpecifier(parent) || ("name" in parent && parent.name === node)
  );
}

function useAt(word: Word, tracer: Tracer<ChangedClient>, checker: Ts.TypeChecker): MethodUse | undefined {
  const node = expressionOf(word);
  const origin = tracer.of(node);
  if (!origin) return undefined;
  const { peer, method, member } = origin;
  const call = ts.isCallExpression(node.parent) && node.parent.expression === node ? node.parent : undefined;
  if (method === "$call") {
    const [name, argument] = call?.arguments ?? [];
    const type = name && checker.getTypeAtLocation(name);
    const names = (type?.isUnion() ? type.types : [type]).map((each) => each?.isStringLiteral() && each.value);
    return { changes: peer.changes.filter(({ operation }) => names.includes(operation)), input: { argument } };
  }
  if (!call && isFollowed(word, node, checker)) return undefined;
  // `task(id)` sends no input.
  const changes = peer.changes.filter(
    (change) => change.method === method && !(member === "task" && change.side === "input"),
  );
  return { changes, input: call && { argument: call.arguments[0] } };
}

/** A program over the user's `files` and the clients, and the tracer that knows those clients in it. */
export function openProgram(clients: readonly ChangedClient[], files: readonly SourceText[], workspace: Workspace) {
  const modules = new Map(clients.map((client) => [realPath(client.module.path), client]));
  const generated = [...modules].map(([path, { module }]) => ({ path, text: module.text }));
  const program = createProgram([...generated, ...files], workspace.resolve);
  const checker = program.getTypeChecker();
  const tracer = new Tracer(checker, (declaration) => {
    if (!ts.isInterfaceDeclaration(declaration)) return undefined;
    const { fileName, isDeclarationFile, text } = declaration.getSourceFile();
    // A bundler may have copied the client's type into the declarations of one of the user's packages.
    const candidates = isDeclarationFile ? clients : [modules.get(resolve(fileName))];
    const client = candidates.find((each) => each?.type === declaration.name.text);
    return client && (!isDeclarationFile || text.includes("toolnexus-gen/client/")) ? client : undefined;
  });
  return { program, checker, tracer };
}

/** Finds the user's own calls that each change affects. `out` is the folder of generated files. */
export async function findCalls(
  clients: readonly ChangedClient[],
  out: string,
): Promise<Map<DetailedChange, CallSite[]>> {
  const workspace = await openWorkspace(out);
  const modules = new Set(clients.map(({ module }) => realPath(module.path)));
  const wanted = clients.flatMap(({ changes }) => changes.flatMap(({ method }) => method?.split(".").at(-1) ?? []));
  const { files, names } = findMentions(
    workspace.files.filter((path) => !modules.has(path)),
    [...wanted, "$call"],
  );
  const sites = new Map<DetailedChange, CallSite[]>();
  if (files.length === 0) return sites;

  const { program, checker, tracer } = openProgram(clients, files, workspace);

  for (const { path } of files) {
    const source = program.getSourceFile(path);
    if (!source) continue;
    const file = siteFile(path);
    const seen = new Set<Ts.Node>();
    for (const word of wordsIn(source, names).sort((a, b) => a.pos - b.pos)) {
      const use = seen.has(expressionOf(word)) ? undefined : useAt(word, tracer, checker);
      seen.add(expressionOf(word));
      for (const change of use?.changes ?? []) {
        if (change.refused && use?.input && !mayBeRefused(checker, use.input.argument, change.refused)) continue;
        const found = sites.get(change) ?? [];
        sites.set(change, found);
        found.push({ file, ...placeOf(source, word.getStart()) });
      }
    }
  }
  return sites;
}
