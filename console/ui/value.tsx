import { useState } from "preact/hooks";
import { ShowMore } from "./show-more.js";
import { Text } from "./text.js";

const FIRST_SHOWN = 50;
const MORE_SHOWN = 500;
const OPEN_LEVELS = 4;

/** JSON data as names and values. A string has quotes, so that its ends show, and `"1"` is not taken for `1`. */
export function Value({ value, level = 0 }: { value: unknown; level?: number }) {
  if (typeof value === "object" && value !== null) return <Members value={value} level={level} />;
  if (typeof value !== "string") return <span class="value scalar">{String(value)}</span>;
  return (
    <span class="value string">
      <Text exact>{value}</Text>
    </span>
  );
}

/** A `Value` in a box, or nothing where there is none. */
export function BoxedValue({ value }: { value: unknown }) {
  return value === undefined ? null : (
    <div class="well">
      <Value value={value} />
    </div>
  );
}

function Members({ value, level }: { value: object; level: number }) {
  const [count, setCount] = useState(level > 0 && level % OPEN_LEVELS === 0 ? 0 : FIRST_SHOWN);
  const members = Object.entries(value);
  const rest = members.length - count;
  if (members.length === 0) return <span class="value muted">{Array.isArray(value) ? "[]" : "{}"}</span>;
  return (
    <>
      <dl class={`members ${Array.isArray(value) ? "indexed" : ""}`}>
        {members.slice(0, count).map(([name, member]) => (
          <div key={name}>
            <dt>
              <Text exact limit={200}>
                {name}
              </Text>
            </dt>
            <dd>
              <Value value={member} level={level + 1} />
            </dd>
          </div>
        ))}
      </dl>
      {rest > 0 && <ShowMore left={rest} onClick={() => setCount(count + MORE_SHOWN)} />}
    </>
  );
}
