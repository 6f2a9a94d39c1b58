import { parseJson } from "../../../core/json.js";
import { MiB } from "../../../core/limits.js";
import { LruMap } from "../../../core/lru-map.js";
import { heapFor, SMALL_BYTES, weigh } from "../../../core/memory.js";
import type { Scope } from "../../../core/scope.js";
import type { Conversation } from "../../../loop/conversations/store.js";
import type { ChatMessage } from "../../../loop/messages.js";
import type { RedisConnection } from "./connection.js";

/** What a node has read of a conversation: its first `count` saves, of which the last had `token`. */
interface Read {
  count: number;
  token: string;
  messages: readonly ChatMessage[];
  bytes: number;
}

const NOTHING: Read = { count: 0, token: "", messages: [], bytes: 0 };

const readBy = new WeakMap<RedisConnection, LruMap<string, Read>>();

/** Loads a conversation. Of a long one only the new saves are read, so a turn costs the same however long it is. */
export async function readConversation(
  connection: RedisConnection,
  scope: Scope,
  id: string,
): Promise<Conversation | undefined> {
  const read =
    readBy.get(connection) ?? new LruMap({ maxBytes: Math.min(64 * MiB, heapFor("stored")), maxAge: 600_000 });
  readBy.set(connection, read);
  const known = read.delete(id) ?? NOTHING;
  const stored = await connection.retry(scope, "readConversation", id, known.count, known.token);
  if (!stored) return undefined;
  const [version, state, saves, from, token] = stored;
  const before = from > 0 ? known : NOTHING;
  const added: ChatMessage[] = saves.flatMap((save) => parseJson(save));
  const messages = before.messages.concat(added);
  const bytes = before.bytes + weigh(added);
  const isWorthKeeping = token !== "" && bytes > SMALL_BYTES && bytes < heapFor("stored");
  if (isWorthKeeping) read.set(id, { count: from + saves.length, token, messages, bytes }, bytes);
  return { version: Number(version), state: parseJson(state), messages };
}
