// Tasks, timelines and the inbox as lines for a terminal. Others wrote most of their text, so each piece of it is kept
// to one line, or indented behind a bar, and cannot pass for a line of ours.
import { stringifyJson } from "../../runtime/core/json.js";
import { oneLine, printable } from "../../runtime/core/text.js";
import type * as api from "../../runtime/server/operator/generated/operator.js";
import { count, type Line, revealed, section } from "./style.js";

const MAX_BLOCK_LENGTH = 2000;
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
] as const;

/** The milliseconds in a duration such as `90s`, `15m`, `2h` or `7d`. */
export function readDuration(text: string): number | undefined {
  const [, amount, name] = /^(\d{1,6}(?:\.\d+)?)([dhms])$/.exec(text) ?? [];
  const unit = UNITS.find(([known]) => known === name);
  return unit && Number(amount) * unit[1];
}

function age(time: string): string {
  const ms = Math.max(0, Date.now() - Date.parse(time));
  const [name, size] = UNITS.find(([, least]) => ms >= least) ?? UNITS[3];
  return `${Math.floor(ms / size)}${name}`;
}

/** Columns as wide as their content. The last is cut to fit a terminal. */
function table(head: string[], rows: (string | undefined)[][]): Line[] {
  const last = head.length - 1;
  const cells = [head, ...rows].map((row) => row.map((cell, at) => oneLine(cell || "-", at < last ? 40 : 160)));
  const widths = head.map((_, at) => Math.max(...cells.map((row) => row[at]?.length ?? 0)));
  const used = widths.slice(0, last).reduce((sum, width) => sum + width + 2, 1);
  const room = Math.max(20, (process.stdout.columns ?? Number.POSITIVE_INFINITY) - used);
  const [title = "", ...lines] = cells.map((row) =>
    row.map((cell, at) => (at < last ? cell.padEnd(widths[at] ?? 0) : oneLine(cell, room))).join("  "),
  );
  return [["bold", title], ...lines];
}

function block(text: string, max = MAX_BLOCK_LENGTH): Line[] {
  if (text === "") return [];
  const lines = printable(text.slice(0, max)).split("\n");
  const more: Line[] = text.length > max ? [["dim", "    … --json has the rest"]] : [];
  return [...lines.map((line) => `    │ ${line}`), ...more];
}

/** Data as JSON, with nothing in it that cannot be seen. */
const dataText = (data: unknown) => (data === undefined ? "" : revealed(stringifyJson(data)));

const partText = ({ text, data, url, filename = "a file", bytes }: api.ShownPart) =>
  text ?? (data === undefined ? `[${filename}: ${url ?? count(bytes ?? 0, "byte")}]` : dataText(data));

const partLines = (parts: api.ShownPart[]) => block(parts.map(partText).join("\n"));

const stateOf = ({ state, waitingFor }: api.TaskSummary) =>
  waitingFor && state === "working" ? `${state} (${waitingFor})` : state;

const pageLine = (shown: number, total: number, noun: string, cursor: string | undefined): Line => [
  "dim",
  `${shown} of ${count(total, noun)}.${cursor ? ` For the next page: --cursor ${oneLine(cursor)}` : ""}`,
];

/** A task's id and state. */
export const taskLine = (task: api.TaskSummary): Line => oneLine(`${task.id}  ${stateOf(task)}`);

/** A page of tasks. */
export function listLines({ tasks, total, nextCursor }: api.TaskList): Line[] {
  if (tasks.length === 0) return ["No tasks."];
  const rows = tasks.map((task) => [
    task.id,
    stateOf(task),
    age(task.updatedAt),
    task.caller,
    task.skill,
    task.preview,
  ]);
  const head = ["ID", "STATE", "AGE", "CALLER", "SKILL", "REQUEST"];
  return [...table(head, rows), pageLine(tasks.length, total, "task", nextCursor)];
}

/** A page of the inbox, and the calls that wait outside any task. */
export function inboxLines({ items, total, nextCursor }: api.Inbox, calls: api.WaitingCall[]): Line[] {
  const all = [...calls.map((call) => ({ ...call, taskId: call.id })), ...items];
  if (all.length === 0) return ["Nothing waits."];
  const rows = all.map(({ taskId, kind, since, caller, tool, args, prompt }) => {
    return [taskId, kind, age(since), caller, kind === "approval" ? `${tool} ${dataText(args)}` : prompt];
  });
  const tasks = new Set(items.map(({ taskId }) => taskId)).size;
  return [...table(["ID", "KIND", "AGE", "CALLER", "WAITS FOR"], rows), pageLine(tasks, total, "task", nextCursor)];
}

function entryLines(entry: api.TimelineEntry): Line[] {
  const head = (...facts: (string | false | undefined)[]) =>
    `  ${entry.at ? `${oneLine(entry.at)}  ` : ""}${oneLine(facts.filter(Boolean).join(", "))}`;
  if (entry.type === "message") return [head(entry.role === "user" ? "caller" : "agent"), ...partLines(entry.parts)];
  if (entry.type === "failure") return [["red", head("failed", entry.error.code)], ...block(entry.error.message)];
  if (entry.type === "action") {
    const { action, by, byCaller, tool, args, answer, reason } = entry;
    const what = [action, tool, "by", byCaller && "the caller", by].filter(Boolean).join(" ");
    return [["yellow", head(what)], ...block(dataText(args ?? answer)), ...block(reason ?? "")];
  }
  const cost = [entry.ms !== undefined && `${entry.ms} ms`, entry.usage && count(entry.usage.totalTokens, "token")];
  if (entry.type === "model") return [head("model", entry.model, ...cost), ...block(entry.text)];
  const { name, status, edited, args, output = "" } = entry;
  return [head(`tool ${name}`, status, edited && "edited", ...cost), ...block(dataText(args)), ...block(output)];
}

/** What is approved must be seen whole. */
export function itemLines({ id, kind, tool, args, prompt, url }: api.InboxItem | api.WaitingCall): Line[] {
  const shown = kind === "approval" ? dataText(args) : [prompt, url].filter(Boolean).join("\n");
  return [`  ${oneLine([kind, tool, `(--item ${id})`].filter(Boolean).join(" "))}`, ...block(shown, shown.length)];
}

/** One task, with its timeline. */
export function detailLines(task: api.TaskDetail): Line[] {
  const { usage } = task;
  const facts = Object.entries({
    task: task.id,
    state: stateOf(task),
    caller: task.caller,
    skill: task.skill,
    context: task.contextId,
    created: task.createdAt,
    updated: task.updatedAt,
    tokens: usage && `${usage.inputTokens} in, ${usage.outputTokens} out`,
    error: task.error?.message,
    retry: task.retry === "unsafe" ? "may repeat an effect, and needs --force" : task.retry,
  }).flatMap(([name, value]) => (value ? `${name.padEnd(8)} ${oneLine(value)}` : []));
  const artifacts = task.artifacts.flatMap((one) => [
    `  ${oneLine(one.name ?? one.artifactId)}`,
    ...partLines(one.parts),
  ]);
  return [
    ...facts,
    ...section(["bold", "Timeline"], task.timeline.flatMap(entryLines)),
    ...section(["bold", "Artifacts"], artifacts),
    ...section(["bold", "Waits for"], task.pending.flatMap(itemLines)),
  ];
}
