import type Ts from "typescript6";
import { holdsValue, MEMBERS, wrapped } from "./mentions.js";
import { ts } from "./project.js";

/** A member of a generated client that an expression stands for. */
export interface Origin<Peer> {
  peer: Peer;
  /** A method's name, `$call`, or a path such as `$prompts.review`. */
  method: string;
  /** `stream`, `submit` or `task`. */
  member?: string | undefined;
}

const LONGEST_TRAIL = 32;

/** Follows an expression back to a client's member, through variables, destructuring, imports and re-exports. */
export class Tracer<Peer> {
  readonly #checker: Ts.TypeChecker;
  readonly #peerOf: (declaration: Ts.Node) => Peer | undefined;

  /** `peerOf` recognises the declaration of a client's type. */
  constructor(checker: Ts.TypeChecker, peerOf: (declaration: Ts.Node) => Peer | undefined) {
    this.#checker = checker;
    this.#peerOf = peerOf;
  }

  of(node: Ts.Node, trail = 0): Origin<Peer> | undefined {
    if (trail > LONGEST_TRAIL) return undefined;
    const checker = this.#checker;
    const inner = wrapped(node);
    if (inner) return this.of(inner, trail + 1);
    if (ts.isPropertyAccessExpression(node)) {
      return (
        this.#member(node.expression, node.name.text, trail) ?? this.#symbol(checker.getSymbolAtLocation(node), trail)
      );
    }
    if (ts.isElementAccessExpression(node)) {
      const key = checker.getTypeAtLocation(node.argumentExpression);
      return key.isStringLiteral() ? this.#member(node.expression, key.value, trail) : undefined;
    }
    if (!ts.isIdentifier(node)) return undefined;
    const { parent } = node;
    if (ts.isBindingElement(parent) && parent.initializer !== node) return this.#declaration(parent, trail);
    return ts.isShorthandPropertyAssignment(parent)
      ? this.#declaration(parent, trail)
      : this.#symbol(checker.getSymbolAtLocation(node), trail);
  }

  /** `owner` is an expression, or the pattern that takes one apart. */
  #member(owner: Ts.Node, name: string, trail: number): Origin<Peer> | undefined {
    const method =
      MEMBERS.includes(name) &&
      (ts.isObjectBindingPattern(owner) ? this.#source(owner.parent, trail) : this.of(owner, trail + 1));
    if (method) return { ...method, member: name };
    const type = this.#checker.getApparentType(
      this.#checker.getNonNullableType(this.#checker.getTypeAtLocation(owner)),
    );
    // All clients inherit one `$call`, so only the type of its owner tells whose it is.
    const peer = name === "$call" ? this.ownerOf(type) : undefined;
    return peer ? { peer, method: name } : this.#symbol(type.getProperty(name), trail);
  }

  /** The peer whose client has the members of `type`. */
  ownerOf(type: Ts.Type): Peer | undefined {
    const members = type.getProperties().flatMap(({ declarations = [] }) => declarations.map(({ parent }) => parent));
    return members.map(this.#peerOf).find(Boolean);
  }

  #symbol(symbol: Ts.Symbol | undefined, trail: number): Origin<Peer> | undefined {
    const actual = symbol && symbol.flags & ts.SymbolFlags.Alias ? this.#checker.getAliasedSymbol(symbol) : symbol;
    for (const declaration of actual?.declarations ?? []) {
      const peer = declaration.parent && this.#peerOf(declaration.parent);
      const origin = peer && actual ? { peer, method: actual.name } : this.#declaration(declaration, trail + 1);
      if (origin) return origin;
      const group = ts.isPropertySignature(declaration) && ts.findAncestor(declaration.parent, ts.isPropertySignature);
      const owner = group && /^\$(prompts|resources)$/.test(group.name.getText()) && this.#peerOf(group.parent);
      if (owner && actual) return { peer: owner, method: `${group.name.getText()}.${actual.name}` };
    }
    return undefined;
  }

  #declaration(node: Ts.Node, trail: number): Origin<Peer> | undefined {
    if (trail > LONGEST_TRAIL) return undefined;
    if (ts.isShorthandPropertyAssignment(node))
      return this.#symbol(this.#checker.getShorthandAssignmentValueSymbol(node), trail);
    return this.#source(node, trail);
  }

  /** What a declaration takes its value from. */
  #source(node: Ts.Node, trail: number): Origin<Peer> | undefined {
    if (ts.isBindingElement(node)) {
      const key = node.propertyName ?? node.name;
      const isNamed = (ts.isIdentifier(key) || ts.isStringLiteralLike(key)) && !node.dotDotDotToken;
      return isNamed && ts.isObjectBindingPattern(node.parent)
        ? this.#member(node.parent, key.text, trail + 1)
        : undefined;
    }
    return holdsValue(node) && node.initializer ? this.of(node.initializer, trail + 1) : undefined;
  }
}
