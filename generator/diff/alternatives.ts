import type { SchemaObject } from "../../runtime/core/json.js";
import { asList, asObject } from "../../runtime/core/json.js";
import { MAX_DEPTH } from "../../runtime/core/limits.js";
import { acceptsAll } from "../../runtime/schema/walk.js";
import { type SchemaNode, type SchemaNodes, targetOf } from "./nodes.js";
import { type StepBudget, Undecidable } from "./subtype-check.js";

/** One branch of a `oneOf`. */
export interface Branch {
  branches: SchemaNodes;
  index: number;
}

/** One way to fit a schema: to fit the own keywords of all of `parts`, with no choice or reference left to follow. */
export interface Alternative {
  parts: SchemaNodes;
  /** The branches that it took, where a value must not fit another too. */
  exclusive: readonly Branch[];
}

const CONDITIONAL = ["if", "dependentSchemas"];

/** Turns references, `allOf`, `anyOf` and `oneOf` into a flat list of alternatives. */
export class Alternatives {
  readonly #budget: StepBudget;
  readonly #known = new Map<SchemaNode, Alternative[]>();
  /** The nodes whose `unevaluatedProperties` was restated in plain keywords. */
  readonly restated = new Set<SchemaNode>();

  constructor(budget: StepBudget) {
    this.#budget = budget;
  }

  of(nodes: SchemaNodes): Alternative[] {
    return this.#product(nodes.map((node) => this.#expand(node, 0)));
  }

  #expand(node: SchemaNode, depth: number): Alternative[] {
    const known = this.#known.get(node);
    if (known) return known;
    if (depth > MAX_DEPTH) throw new Undecidable();
    const { schema, graph } = node;
    const inner = (other: SchemaNode) => this.#expand(other, depth + 1);
    const nodesOf = (list: unknown) => asList(list).map((item) => graph.node(item));
    const target = targetOf(node);
    const factors = [
      acceptsAll(schema.not) ? [] : [{ parts: [node], exclusive: [] }],
      ...nodesOf(schema.allOf).map(inner),
    ];
    if (target) factors.push(inner(target));
    if (Array.isArray(schema.anyOf)) factors.push(nodesOf(schema.anyOf).flatMap(inner));
    if (Array.isArray(schema.oneOf)) {
      const branches = nodesOf(schema.oneOf);
      const taking = (index: number): Alternative[] => [{ parts: [], exclusive: [{ branches, index }] }];
      factors.push(branches.flatMap((branch, index) => this.#product([inner(branch), taking(index)])));
    }
    const result = this.#close(node, this.#product(factors));
    this.#known.set(node, result);
    return result;
  }

  #product(factors: Alternative[][]): Alternative[] {
    const size = factors.reduce((total, factor) => (factor.length === 0 ? 0 : total * factor.length), 1);
    const result: Alternative[] = [];
    for (let i = 0; i < size; i++) {
      let rest = i;
      const picked = factors.map((factor) => {
        const alternative = factor[rest % factor.length] as Alternative;
        rest = Math.floor(rest / factor.length);
        this.#budget.spend(1 + alternative.parts.length + alternative.exclusive.length);
        return alternative;
      });
      const parts = [...new Set(picked.flatMap(({ parts }) => parts))];
      result.push({ parts, exclusive: [...new Set(picked.flatMap(({ exclusive }) => exclusive))] });
    }
    return result;
  }

  /** Where no choice decides which keys are evaluated, `unevaluatedProperties` is `additionalProperties` over all parts. */
  #close(node: SchemaNode, alternatives: Alternative[]): Alternative[] {
    const { unevaluatedProperties } = node.schema;
    const [only] = alternatives;
    if (unevaluatedProperties === undefined || !only || alternatives.length > 1) return alternatives;
    const decides = ({ schema }: SchemaNode) =>
      schema.additionalProperties !== undefined ||
      (schema !== node.schema && schema.unevaluatedProperties !== undefined) ||
      CONDITIONAL.some((keyword) => keyword in schema);
    if (only.parts.some(decides)) return alternatives;
    const all = (keyword: string): SchemaObject => {
      const names = only.parts.flatMap(({ schema }) => Object.keys(asObject(schema[keyword])));
      this.#budget.spend(names.length);
      return Object.fromEntries(names.map((name) => [name, true]));
    };
    const closing = node.graph.node({
      properties: all("properties"),
      patternProperties: all("patternProperties"),
      additionalProperties: unevaluatedProperties,
    });
    this.restated.add(node);
    return [{ ...only, parts: [...only.parts, closing] }];
  }
}
