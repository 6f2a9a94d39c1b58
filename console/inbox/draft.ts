import { useState } from "preact/hooks";
import type { Item } from "./item.js";

// Outside the components, so that an edit outlasts a look at another screen.
const drafts = new Map<string, unknown>();

const keyOf = ({ taskId, id }: Item) => `${taskId} ${id}`;

/** Whether the operator has begun to edit or answer this item. */
export const hasDraft = (item: Item) => drafts.has(keyOf(item));

/** Forgets what was written for an item, once it is sent. */
export const dropDraft = (item: Item) => drafts.delete(keyOf(item));

/** What the operator has written for an item and not yet sent. `undefined` is no draft. */
export function useDraft(item: Item): [unknown, (value: unknown) => void] {
  const [draft, setDraft] = useState(drafts.get(keyOf(item)));
  function write(value: unknown) {
    if (value === undefined) dropDraft(item);
    else drafts.set(keyOf(item), value);
    setDraft(value);
  }
  return [draft, write];
}
