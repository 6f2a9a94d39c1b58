import { ToolnexusError } from "../core/errors.js";
import type { Pending } from "../core/pause.js";
import type { Reply } from "../core/reply.js";
import { oneLine } from "../core/text.js";
import type { CallOptions } from "./types.js";

type Respond<Data> = (input: unknown, options?: Omit<CallOptions, "contextId">) => Promise<Reply<Data>>;

/** The peer asked a question or wants a sign-in, and no `waitFor` answered. */
export class InputRequiredError<Data = unknown> extends ToolnexusError {
  /** The question, with its schema where it has one. */
  declare readonly pending: Pending;
  /** Answers, and goes on with the same task. */
  declare readonly respond: Respond<Data>;

  constructor(pending: Pending, reply: Reply, respond: Respond<Data>) {
    const wants = pending.kind === "auth" ? "needs a sign-in" : "asks";
    const message = `${oneLine(pending.tool)} ${wants}: "${oneLine(pending.prompt)}". Answer with respond(), or pass waitFor.`;
    super("input-required", message, { outcome: "answered", reply, taskId: reply.taskId });
    // The arguments are the user's data, so logging the error does not print them.
    Object.defineProperties(this, { pending: { value: pending }, respond: { value: respond } });
  }

  override get name(): string {
    return "InputRequiredError";
  }
}
