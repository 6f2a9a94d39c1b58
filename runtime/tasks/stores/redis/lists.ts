import { TASK_STATES } from "../../../client/task-state.js";
import { PagePicker, type SearchMatches, type StateCounts, type TaskSearch, totalOf } from "../search.js";
import { type ListPlace, newestFirst, ownedKey, type StoreQuery, type TaskMatches } from "../store.js";
import type { RedisConnection } from "./connection.js";

/** A skill's name as one word, which is how scripts take it. Empty for no skill. */
export const skillWord = (name: string | undefined) =>
  name === undefined ? "" : `skill:${Buffer.from(name).toString("hex")}`;

/** The counts that a script gives, by state. */
export const stateCounts = (counts: number[]) =>
  Object.fromEntries(TASK_STATES.map((state, at) => [state, counts[at]])) as StateCounts;

/** The page that `picker` makes of the heads of some lists. */
export function pageOf(picker: PagePicker, lists: string[][]): ListPlace[] {
  for (const list of lists) {
    for (let i = 0; i < list.length; i += 2) picker.offer({ id: list[i] as string, at: Number(list[i + 1]) });
  }
  return picker.page();
}

/** Finds tasks. Redis keeps one list for each state, and gives the head of each. */
export async function searchPlaces(
  connection: RedisConnection,
  { owner, contextId, skill, states = TASK_STATES, after = 0, before, cursor, limit }: TaskSearch,
  maxAge: number,
): Promise<SearchMatches> {
  const last = before === undefined ? Number.MAX_SAFE_INTEGER : before - 1;
  const [counts, lists] = await connection.run(
    "search",
    owner === undefined ? "" : `=${owner}`,
    contextId === undefined ? "" : ownedKey(owner ?? "", contextId),
    skillWord(skill),
    ` ${states.join(" ")} `,
    after,
    last,
    Math.min(last, cursor?.at ?? last),
    limit,
    Date.now() - maxAge,
  );
  return { places: pageOf(new PagePicker(newestFirst, cursor, limit), lists), counts: stateCounts(counts) };
}

/** A caller's tasks. */
export async function listPlaces(
  connection: RedisConnection,
  owner: string,
  { contextId, state, after = 0, cursor, limit }: StoreQuery,
  maxAge: number,
): Promise<TaskMatches> {
  if (contextId) {
    // Unlike a search, this writes nothing, and so works on a Redis that is full.
    const [total, lists] = await connection.run("listByContext", ownedKey(owner, contextId), after, state ?? "");
    return { places: pageOf(new PagePicker(newestFirst, cursor, limit), lists), total };
  }
  const states = state && [state];
  const { places, counts } = await searchPlaces(connection, { owner, states, after, cursor, limit }, maxAge);
  return { places, total: totalOf(counts, states) };
}
