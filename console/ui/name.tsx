import { Text } from "./text.js";

const LONGEST = 120;

/** A name or an id that someone else chose, short enough to stand in a line or a link. */
export function Name({ children: name }: { children: string }) {
  return <Text exact>{name.length > LONGEST ? `${name.slice(0, LONGEST)}…` : name}</Text>;
}
