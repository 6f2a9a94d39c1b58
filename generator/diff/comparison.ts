import type { Contract } from "../../runtime/client/contract.js";
import { isObject, type JsonSchema } from "../../runtime/core/json.js";
import type { DetailedChange, Side } from "./change.js";
import { compareArrays, compareObjects } from "./compare-containers.js";
import { compareConditions, compareLimits } from "./compare-limits.js";
import { compareValueSets } from "./compare-values.js";
import { annotatedTargets, annotationChanges, StructuralEquality, unalias } from "./equality.js";
import { explainer } from "./explain.js";
import { keyOf, NodeGraph, type SchemaNode, type SchemaNodes } from "./nodes.js";
import { Overlaps } from "./overlaps.js";
import { StepBudget, type SubtypeCheck, Worklist } from "./subtype-check.js";
import { type DiffContext, ValueSetReader, type Variant } from "./value-sets.js";

/** Compares the schemas of one side of two contracts, and remembers each pair, so that operations share the work. */
class Comparison implements DiffContext {
  readonly side: Side;
  readonly budget: StepBudget;
  readonly equality: StructuralEquality;
  readonly reader: ValueSetReader;
  readonly #worklist: Worklist;
  readonly #overlaps: Overlaps;

  constructor(side: Side, budget: StepBudget, equality: StructuralEquality, reader: ValueSetReader) {
    this.side = side;
    this.budget = budget;
    this.equality = equality;
    this.reader = reader;
    this.#worklist = new Worklist(budget);
    this.#overlaps = new Overlaps(this);
  }

  /** The settled check for an operation's whole input or output. */
  compare(before: SchemaNode, after: SchemaNode): SubtypeCheck {
    const [sent, accepted] = this.inOrder([before], [after]);
    const check = this.fit(sent, accepted, true);
    this.#worklist.settle();
    return check;
  }

  inOrder<T>(first: T, second: T): [T, T] {
    return this.side === "input" ? [first, second] : [second, first];
  }

  fit(sentNodes: SchemaNodes, acceptedNodes: SchemaNodes, isRoot = false): SubtypeCheck {
    const [sent, accepted] = [sentNodes.map(unalias), acceptedNodes.map(unalias)];
    return this.#worklist.check(`${keyOf(sent)} ${keyOf(accepted)} ${isRoot}`, (check) => {
      const [before, after] = this.inOrder(sent, accepted);
      const isAlike =
        before.length === after.length && before.every((node, i) => this.equality.alike(node, after[i] as SchemaNode));
      const targets =
        sent.length === 1 &&
        accepted.length === 1 &&
        annotatedTargets(sent[0] as SchemaNode, accepted[0] as SchemaNode);
      if (isAlike) {
        for (const [i, node] of before.entries()) check.need(this.equality.compare(node, after[i] as SchemaNode));
      } else if (targets) {
        // A definition is compared once, however many places describe it in words of their own.
        check.need(this.fit([targets[0]], [targets[1]], isRoot));
        for (const finding of annotationChanges(before, after)) check.find(finding);
      } else {
        compareValueSets(this, check, this.reader.of(sent), this.reader.of(accepted), isRoot);
      }
    });
  }

  fitVariant(sent: Variant, accepted: Variant, isRoot: boolean): SubtypeCheck {
    return this.#worklist.check(`${sent.id}<${accepted.id} ${isRoot}`, (check) => {
      compareLimits(this, check, sent, accepted);
      compareConditions(this, check, sent, accepted);
      // A client takes an output that fits several branches, but a peer refuses such an input.
      if (this.side === "input" && this.#overlaps.mayFitAnother(sent, accepted)) {
        check.find({ breaking: true, text: 'may now fit more than one branch of "oneOf"' });
      }
      if (sent.type === "array") compareArrays(this, check, sent, accepted);
      if (sent.members && accepted.members) compareObjects(this, check, sent.members, accepted.members, isRoot);
    });
  }
}

const FREE_STEPS = 1_000_000;
const STEPS_PER_CHARACTER = 4;
const STEPS_PER_SCHEMA = 2000;

// Such a reference may lead from a schema's definitions to the rest of it, or back.
const NOT_TO_A_DEFINITION = /"\$ref":"(?!#\/\$defs\/)|"\$dynamicRef"/;

/**
 * Makes the function that gives the root node of a contract's schema, whose JSON is `text`. An MCP server repeats its
 * definitions in each tool, and those that are repeated get one graph, as a contract's shared ones have.
 */
function rootReader($defs: Contract["$defs"] = {}): (schema: JsonSchema, text: string) => SchemaNode {
  const shared = new NodeGraph({ $defs });
  const hasShared = Object.keys($defs).length > 0;
  const repeated = new Map<string, NodeGraph>();
  return (schema, text) => {
    if (hasShared || !isObject(schema) || !isObject(schema.$defs) || NOT_TO_A_DEFINITION.test(text))
      return new NodeGraph(schema, shared).root;
    const { $defs: own, ...rest } = schema;
    const key = JSON.stringify(own);
    if (!repeated.has(key)) repeated.set(key, new NodeGraph({ $defs: own }));
    return new NodeGraph(rest, repeated.get(key)).root;
  };
}

/** Compares one input or output of the old contract with one of the new. */
export type SchemaDiff = (side: Side, before: JsonSchema, after: JsonSchema) => DetailedChange[];

/** The comparison of two contracts' schemas. Their shared definitions are compared once for all operations. */
export function schemaDiff(before: Pick<Contract, "$defs">, after: Pick<Contract, "$defs">): SchemaDiff {
  const budget = new StepBudget();
  const equality = new StructuralEquality(budget);
  const reader = new ValueSetReader(budget);
  const explain = explainer();
  const sides = {
    input: new Comparison("input", budget, equality, reader),
    output: new Comparison("output", budget, equality, reader),
  };
  const [oldRoot, newRoot] = [rootReader(before.$defs), rootReader(after.$defs)];
  const [oldText = "", newText = ""] = [before, after].map(({ $defs = {} }) => JSON.stringify($defs));
  const sharesAlike = oldText === newText;
  budget.grant(FREE_STEPS + (oldText.length + newText.length) * STEPS_PER_CHARACTER);
  // Many operations return one resource, and most fail with one error.
  const told = new Map<string, DetailedChange[]>();
  return (side, old, fresh) => {
    const [was, is] = [JSON.stringify(old), JSON.stringify(fresh)];
    if (was === is && (sharesAlike || !/"\$(ref|dynamicRef)"/.test(was))) return [];
    const key = `${side} ${was} ${is}`;
    let changes = told.get(key);
    if (!changes) {
      budget.grant(STEPS_PER_SCHEMA + (was.length + is.length) * STEPS_PER_CHARACTER);
      changes = explain(sides[side].compare(oldRoot(old, was), newRoot(fresh, is)), side);
      told.set(key, changes);
    }
    return changes;
  };
}
