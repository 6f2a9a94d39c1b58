import type { Side } from "./change.js";
import type { Budget, Goal } from "./goals.js";
import type { Likeness } from "./likeness.js";
import type { Nodes } from "./nodes.js";
import type { Shape, Shapes } from "./shapes.js";

/**
 * What the rules for each kind of value work with. Both sides ask one question: does all that is sent fit what is
 * accepted? For an input, the old schema is what is sent and the new one what is accepted; for an output, the reverse.
 */
export interface Judge {
  readonly side: Side;
  readonly budget: Budget;
  readonly likeness: Likeness;
  readonly shapes: Shapes;
  /** Turns (sent, accepted) into (before, after), and back. */
  inOrder<T>(first: T, second: T): [T, T];
  fit(sent: Nodes, accepted: Nodes): Goal;
  /** For two shapes of one type. Listed values are left to the caller. */
  fitShape(sent: Shape, accepted: Shape, isRoot: boolean): Goal;
}
