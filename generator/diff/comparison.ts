import { annotationChanges } from "./annotations.js";
import { compareArrays } from "./arrays.js";
import type { Side } from "./change.js";
import { compareConditions, compareLimits } from "./constraints.js";
import { Agenda, type Budget, type Goal } from "./goals.js";
import type { Judge } from "./judge.js";
import { annotatedTargets, type Likeness, unalias } from "./likeness.js";
import { keyOf, type Node, type Nodes } from "./nodes.js";
import { compareObjects } from "./objects.js";
import { Overlaps } from "./overlaps.js";
import type { Shape, Shapes } from "./shapes.js";
import { compareSpaces } from "./spaces.js";

/** Compares the schemas of one side of two contracts, and remembers each pair, so that operations share the work. */
export class Comparison implements Judge {
  readonly side: Side;
  readonly budget: Budget;
  readonly likeness: Likeness;
  readonly shapes: Shapes;
  readonly #agenda: Agenda;
  readonly #overlaps: Overlaps;

  constructor(side: Side, budget: Budget, likeness: Likeness, shapes: Shapes) {
    this.side = side;
    this.budget = budget;
    this.likeness = likeness;
    this.shapes = shapes;
    this.#agenda = new Agenda(budget);
    this.#overlaps = new Overlaps(this);
  }

  /** The settled goal for an operation's whole input or output. */
  compare(before: Node, after: Node): Goal {
    const [sent, accepted] = this.inOrder([before], [after]);
    const goal = this.fit(sent, accepted, true);
    this.#agenda.settle();
    return goal;
  }

  inOrder<T>(first: T, second: T): [T, T] {
    return this.side === "input" ? [first, second] : [second, first];
  }

  fit(sentNodes: Nodes, acceptedNodes: Nodes, isRoot = false): Goal {
    const [sent, accepted] = [sentNodes.map(unalias), acceptedNodes.map(unalias)];
    return this.#agenda.goal(`${keyOf(sent)} ${keyOf(accepted)} ${isRoot}`, (goal) => {
      const [before, after] = this.inOrder(sent, accepted);
      const isAlike =
        before.length === after.length && before.every((node, i) => this.likeness.alike(node, after[i] as Node));
      const targets =
        sent.length === 1 && accepted.length === 1 && annotatedTargets(sent[0] as Node, accepted[0] as Node);
      if (isAlike) {
        for (const [i, node] of before.entries()) goal.need(this.likeness.compare(node, after[i] as Node));
      } else if (targets) {
        // A definition is compared once, however many places describe it in words of their own.
        goal.need(this.fit([targets[0]], [targets[1]], isRoot));
        for (const finding of annotationChanges(before, after)) goal.find(finding);
      } else {
        compareSpaces(this, goal, this.shapes.of(sent), this.shapes.of(accepted), isRoot);
      }
    });
  }

  fitShape(sent: Shape, accepted: Shape, isRoot: boolean): Goal {
    return this.#agenda.goal(`${sent.id}<${accepted.id} ${isRoot}`, (goal) => {
      compareLimits(this, goal, sent, accepted);
      compareConditions(this, goal, sent, accepted);
      // A client takes an output that fits several branches, but a peer refuses such an input.
      if (this.side === "input" && this.#overlaps.mayFitAnother(sent, accepted)) {
        goal.find({ breaking: true, text: 'may now fit more than one branch of "oneOf"' });
      }
      if (sent.type === "array") compareArrays(this, goal, sent, accepted);
      if (sent.members && accepted.members) compareObjects(this, goal, sent.members, accepted.members, isRoot);
    });
  }
}
