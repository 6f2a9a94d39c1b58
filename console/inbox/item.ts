import type { ComponentChild } from "preact";
import type { InboxItem, ItemAnswer } from "../data/api.js";

/** An approval or a question. That of an `/mcp` call, or of a call that is being tried, has no task. */
export type Item = Omit<InboxItem, "taskId"> & { taskId?: string };

/** What the body of an approval or a question is given. */
export interface ItemProps {
  item: Item;
  /** Stands in place of the buttons, once there is nothing to decide. */
  outcome: ComponentChild;
  busy: boolean;
  onAnswer: (answer: ItemAnswer) => void;
}
