// The places where an operation may be used although no call of it can be shown.
import { relative } from "node:path";
import type Ts from "typescript6";
import { hasHeader } from "../../templates/header.js";
import type { DetailedChange } from "../diff/change.js";
import { type CallSite, type ChangedClient, openProgram, siteFile } from "./calls.js";
import { wrapped } from "./mentions.js";
import { placeOf, ts } from "./project.js";
import { openWorkspace, realPath } from "./workspace.js";

const { Any, Unknown } = ts.TypeFlags;

/** The strings that an expression can be, or `undefined` where it can be others too. */
function literalsOf(checker: Ts.TypeChecker, node: Ts.Node | undefined): string[] | undefined {
  const type = node && checker.getTypeAtLocation(node);
  const types = type?.isUnion() ? type.types : [type];
  const words = types.flatMap((each) => (each?.isStringLiteral() ? each.value : []));
  return words.length === types.length ? words : undefined;
}

function isCalledMember(node: Ts.Node): boolean {
  return ts.isPropertyAccessExpression(node) && ts.isCallExpression(node.parent) && node.parent.expression === node;
}

/**
 * The methods that may be reached through `node`, a client, in a way that the search for calls does not follow: some,
 * or `"all"`.
 */
function reachedAt(
  checker: Ts.TypeChecker,
  node: Ts.Expression,
  isClient: (type: Ts.Type) => boolean,
): string[] | "all" {
  const { parent } = node;
  if (ts.isPropertyAccessExpression(parent)) {
    if (parent.name === node) return [];
    const call = ts.isCallExpression(parent.parent) && parent.parent.expression === parent ? parent.parent : undefined;
    // A URI may be any template's, and a group that is handed on may be asked for any of its functions.
    const isGroup =
      parent.name.text === "$resources" || (parent.name.text === "$prompts" && !isCalledMember(parent.parent));
    if (isGroup) return [parent.name.text];
    const isOpenCall = parent.name.text === "$call" && !literalsOf(checker, call?.arguments[0]);
    return isOpenCall || parent.name.text === "$tools" ? "all" : [];
  }
  if (ts.isElementAccessExpression(parent)) {
    const keys = literalsOf(checker, parent.argumentExpression);
    if (!keys || keys.some((key) => /^\$(tools|call|prompts|resources)$/.test(key))) return "all";
    return keys.length > 1 || !ts.isStringLiteralLike(parent.argumentExpression) ? keys : [];
  }
  if (ts.isForInStatement(parent)) return "all";
  if (ts.isVariableDeclaration(parent) && ts.isObjectBindingPattern(parent.name)) {
    const isOpen = ({ propertyName, name }: Ts.BindingElement) =>
      /^[$[](?!close)/.test((propertyName ?? name).getText());
    if (parent.name.elements.some(isOpen)) return "all";
    if (!parent.type) return [];
  }
  if (ts.isAssertionExpression(parent)) return isClient(checker.getTypeAtLocation(parent)) ? [] : "all";
  if (wrapped(parent) === node) return [];
  const isArgument = (ts.isCallExpression(parent) || ts.isNewExpression(parent)) && parent.expression !== node;
  if (isArgument) {
    // A generic function is given the client's type, and sees none of it.
    const { parameters } = checker.getResolvedSignature(parent)?.getDeclaration() ?? {};
    const parameter = parameters?.[parent.arguments?.indexOf(node) ?? -1];
    return parameter && isClient(checker.getTypeAtLocation(parameter)) ? [] : "all";
  }
  const expected = checker.getContextualType(node);
  return !expected || isClient(checker.getAwaitedType(expected) ?? expected) ? [] : "all";
}

/** Whether a member may be a client's under another type: its owner has no type, or one that only describes it. */
function mayBeMethod(checker: Ts.TypeChecker, owner: Ts.Node, name: string, isGenerated: (node: Ts.Node) => boolean) {
  const type = checker.getNonNullableType(checker.getTypeAtLocation(owner));
  if (type.flags & (Any | Unknown)) return true;
  const declarations = type.getProperty(name)?.declarations ?? [];
  return declarations.some((each) => ts.isTypeElement(each) && !isGenerated(each));
}

/** For each change, the places that may use its operation unseen. It reads the whole project, unlike `findCalls`. */
export async function findDoubts(
  clients: readonly ChangedClient[],
  out: string,
): Promise<Map<DetailedChange, CallSite[]>> {
  const workspace = await openWorkspace(out);
  const folder = realPath(out);
  const isOurs = (path: string) => /^[^\\/]+$/.test(relative(folder, path)) && hasHeader(ts.sys.readFile(path) ?? "");
  const files = workspace.files
    .filter((path) => !isOurs(path))
    .map((path) => ({ path, text: ts.sys.readFile(path) ?? "" }));
  const { program, checker, tracer } = openProgram(clients, files, workspace);
  const changes = clients.flatMap((client) => client.changes);
  const sites = new Map<DetailedChange, CallSite[]>();
  const note = (affected: readonly DetailedChange[], path: string, place: Omit<CallSite, "file">) => {
    const file = siteFile(path);
    for (const change of affected) sites.set(change, [...(sites.get(change) ?? []), { file, ...place }]);
  };
  const peerOf = (type: Ts.Type) => tracer.ownerOf(checker.getApparentType(checker.getNonNullableType(type)));
  const isDeclared = (node: Ts.Node) => node.getSourceFile().isDeclarationFile || hasHeader(node.getSourceFile().text);

  const affectedAt = (node: Ts.Node): readonly DetailedChange[] => {
    if (ts.isStringLiteralLike(node)) {
      // A toolkit's name for the operation.
      const isCall = ts.isCallExpression(node.parent) && tracer.of(node.parent.expression);
      return isCall
        ? []
        : changes.filter(({ operation }) => `_${node.text}`.endsWith(`_${operation}`) && node.text !== operation);
    }
    if (ts.isPropertyAccessExpression(node)) {
      const named = changes.filter(({ method }) => method === node.name.text);
      if (named.length > 0 && mayBeMethod(checker, node.expression, node.name.text, isDeclared)) return named;
    }
    if (
      !ts.isExpression(node) ||
      ("name" in node.parent && node.parent.name === node && !ts.isShorthandPropertyAssignment(node.parent))
    )
      return [];
    const peer = peerOf(checker.getTypeAtLocation(node));
    const reached = peer ? reachedAt(checker, node, (type) => peerOf(type) === peer) : [];
    return (
      peer?.changes.filter(
        ({ method = "" }) => reached === "all" || reached.includes(method.split(".")[0] as string),
      ) ?? []
    );
  };

  for (const { path } of files) {
    const source = program.getSourceFile(path);
    const pending: Ts.Node[] = source ? [...source.statements] : [];
    for (const node of pending) {
      if (ts.isTypeNode(node) || ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) continue;
      const affected = affectedAt(node);
      if (affected.length > 0) note(affected, path, placeOf(node.getSourceFile(), node.getStart()));
      node.forEachChild((child) => void pending.push(child));
    }
  }
  for (const path of workspace.components) {
    for (const [i, line] of (ts.sys.readFile(path) ?? "").split("\n").entries()) {
      const words = new Set(line.match(/[\w$-]+/g));
      const isNamed = ({ method = "", operation = "" }: DetailedChange) =>
        [method, operation, "$tools", "$call", method.split(".")[0] as string].some((word) => words.has(word));
      note(changes.filter(isNamed), path, { line: i + 1, column: 1 });
    }
  }
  return sites;
}
