// The search that needs no types: which words in which files could stand for an operation.
import type Ts from "typescript6";
import { type SourceText, ts } from "./project.js";

const WORD = /#?[\p{ID_Continue}$]+/gu;

/** A name as code writes it: `refund`, or `"refund"`. */
export type Word = Ts.MemberName | Ts.StringLiteralLike;

/** The words of `file` that are among `names`, outside of types. */
export function wordsIn(file: Ts.SourceFile, names: ReadonlySet<string>): Word[] {
  const words: Word[] = [];
  // A long chain of operators is deeper than the stack.
  const pending: Ts.Node[] = [file];
  for (const node of pending) {
    if ((ts.isMemberName(node) || ts.isStringLiteralLike(node)) && names.has(node.text)) words.push(node);
    else if (!ts.isTypeNode(node) || ts.isExpressionWithTypeArguments(node))
      node.forEachChild((child) => void pending.push(child));
  }
  return words;
}

/** The expression inside parentheses, `!`, `as`, `satisfies`, `await` or `.bind()`, which all keep its value. */
export function wrapped(node: Ts.Node): Ts.Expression | undefined {
  const keeps =
    ts.isParenthesizedExpression(node) ||
    ts.isNonNullExpression(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isAwaitExpression(node);
  if (keeps) return node.expression;
  const callee = ts.isCallExpression(node) && node.arguments.length <= 1 ? node.expression : undefined;
  return callee && ts.isPropertyAccessExpression(callee) && callee.name.text === "bind" ? callee.expression : undefined;
}

/** The members of a method that lead to its operation too. */
export const MEMBERS = ["stream", "submit", "task"];

/** The whole expression that a word ends or is the method of: `desk.refund.stream` for `refund`. */
export function expressionOf(word: Word): Ts.Node {
  let node: Ts.Node = word;
  const { parent } = word;
  if (
    (ts.isPropertyAccessExpression(parent) && parent.name === word) ||
    (ts.isElementAccessExpression(parent) && parent.argumentExpression === word)
  )
    node = parent;
  for (;;) {
    const outer = node.parent;
    if (
      wrapped(outer) === node ||
      (ts.isPropertyAccessExpression(outer) && MEMBERS.includes(outer.name.text) && outer.expression === node)
    )
      node = outer;
    else if (outer.parent && wrapped(outer.parent) === node) node = outer.parent;
    else return node;
  }
}

/** Whether a node gives a name to the value of its initializer. */
export function holdsValue(node: Ts.Node) {
  return ts.isVariableDeclaration(node) || ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node);
}

function namesBound(name: Ts.Node): string[] {
  if (ts.isObjectBindingPattern(name)) return name.elements.flatMap((element) => namesBound(element.name));
  return ts.isMemberName(name) || ts.isStringLiteralLike(name) ? [name.text] : [];
}

/** The other names that a word's value is given here, as by `const pay = desk.refund` or `{ refund: pay }`. */
export function aliasesOf(word: Word): string[] {
  const node = expressionOf(word);
  const { parent } = node;
  const renames = ts.isBindingElement(parent) || ts.isImportSpecifier(parent) || ts.isExportSpecifier(parent);
  if (renames) return parent.propertyName === node ? namesBound(parent.name) : [];
  return holdsValue(parent) && parent.initializer === node ? namesBound(parent.name) : [];
}

/** The files that mention any of `wanted`, or any other name that one of those is given; and all those names. */
export function findMentions(
  paths: readonly string[],
  wanted: Iterable<string>,
): { files: SourceText[]; names: Set<string> } {
  const names = new Set(wanted);
  const texts = new Map(paths.map((path) => [path, ts.sys.readFile(path) ?? ""]));
  const files = new Map<string, Ts.SourceFile>();
  for (let fresh = new Set(names); fresh.size > 0; ) {
    const sought = fresh;
    fresh = new Set();
    for (const [path, text] of texts) {
      if (!text.match(WORD)?.some((word) => sought.has(word))) continue;
      const file = files.get(path) ?? ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
      files.set(path, file);
      for (const alias of wordsIn(file, sought).flatMap(aliasesOf)) {
        if (!names.has(alias)) fresh.add(alias);
        names.add(alias);
      }
    }
  }
  return { files: [...files].map(([path, { text }]) => ({ path, text })), names };
}
