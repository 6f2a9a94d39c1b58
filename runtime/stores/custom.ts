import { MemoryConversationStore } from "../conversations/memory.js";
import { DAY, type TaskStore } from "./store.js";
import { entryOf, TaskIndex } from "./task-index.js";

const REMEMBERED = 50_000;

/** `store` with every member that it leaves out kept in memory. */
export function completeStore(store: TaskStore): Required<TaskStore> {
  const index = new TaskIndex<undefined>();
  const save: TaskStore["save"] = async (task) => {
    await store.save(task);
    index.put(entryOf(task, undefined));
    while (index.evict(Date.now() - DAY, REMEMBERED));
  };
  return {
    get: store.get.bind(store),
    save: store.list && store.findByMessage ? store.save.bind(store) : save,
    list: store.list?.bind(store) ?? (async (owner, query) => index.list(owner, query)),
    findByMessage: store.findByMessage?.bind(store) ?? (async (owner, id) => index.findByMessage(owner, id)),
    unfinished: store.unfinished?.bind(store) ?? (async () => []),
    conversations: store.conversations ?? new MemoryConversationStore(),
    durable: store.durable ?? true,
    open: async () => store.open?.(),
    close: async () => store.close?.(),
  };
}
