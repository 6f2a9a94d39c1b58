import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { defined, tryJson } from "../../runtime/core/json.js";
import { isFinal } from "../../runtime/protocols/a2a/model.js";
import type { ActionEntry, ShownPart, TaskDetail, TimelineEntry, TokenUsage, ToolEntry } from "../data/api.js";
import { Badge, type Tone } from "../ui/badge.js";
import { counted, digits } from "../ui/count.js";
import { Icon, type IconName } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { ShowMore } from "../ui/show-more.js";
import { Text } from "../ui/text.js";
import { Clock, duration } from "../ui/time.js";
import { BoxedValue, Value } from "../ui/value.js";

const FIRST_SHOWN = 100;

const ACTIONS: Record<ActionEntry["action"], [verb: string, icon: IconName, tone: Tone]> = {
  approve: ["approved", "check", "success"],
  deny: ["denied", "banned", "danger"],
  answer: ["answered", "message", "info"],
  cancel: ["canceled the task", "banned", "neutral"],
  retry: ["retried the task", "retry", "info"],
};

/** All that happened in a task, oldest first, and then its results. A long one opens on its end. */
export function Timeline({ task }: { task: TaskDetail }) {
  const [from, setFrom] = useState(Math.max(0, task.timeline.length - FIRST_SHOWN));
  // An approval goes in before its call, so a call is known by its id, which a model may use again in a later turn.
  const uses = new Map<string, number>();
  function keyOf(entry: TimelineEntry) {
    const name = entry.type === "tool" ? `tool ${entry.callId}` : entry.type;
    uses.set(name, (uses.get(name) ?? 0) + 1);
    return `${name} ${uses.get(name)}`;
  }
  const keys = task.timeline.map(keyOf);
  return (
    <section class="card padded" aria-label="Timeline">
      {from > 0 && (
        <button type="button" class="more" onClick={() => setFrom(Math.max(0, from - FIRST_SHOWN))}>
          Show earlier ({digits(from)} left)
        </button>
      )}
      <ol class="timeline">
        {task.timeline.slice(from).map((entry, index) => (
          <Entry key={keys[from + index]} entry={entry} task={task} />
        ))}
        {task.artifacts.map(({ artifactId, name, parts }) => (
          <Step
            key={artifactId}
            icon="done"
            tone="success"
            title="Result"
            notes={[name && <Name key="name">{name}</Name>]}
          >
            <Parts parts={parts} />
          </Step>
        ))}
      </ol>
    </section>
  );
}

interface StepProps {
  icon: IconName;
  tone?: Tone;
  title: ComponentChildren;
  notes?: ComponentChildren[];
  at?: string | undefined;
  children?: ComponentChildren;
}

function Step({ icon, tone = "neutral", title, notes = [], at, children }: StepProps) {
  return (
    <li>
      <span class={`marker tone-${tone}`}>
        <Icon name={icon} />
      </span>
      <header>
        <h2>{title}</h2>
        <span class="dotted muted small">{notes.map((note, index) => note && <span key={index}>{note}</span>)}</span>
        {at && <Clock at={at} />}
      </header>
      <div class="stack tight">{children}</div>
    </li>
  );
}

const costOf = ({ ms, usage }: { ms?: number; usage?: TokenUsage }) => [
  ms !== undefined && duration(ms),
  usage && counted(usage.totalTokens, "token"),
];

const paragraph = (text: string | undefined) =>
  text && (
    <p>
      <Text>{text}</Text>
    </p>
  );

function Entry({ entry, task }: { entry: TimelineEntry; task: TaskDetail }) {
  const { at } = entry;
  switch (entry.type) {
    case "message": {
      const byCaller = entry.role === "user";
      return (
        <Step
          icon={byCaller ? "person" : "message"}
          title={byCaller ? <Name>{task.caller ?? "Caller"}</Name> : "Agent"}
          at={at}
        >
          <Parts parts={entry.parts} />
        </Step>
      );
    }
    case "model":
      return (
        <Step
          icon="model"
          tone="info"
          title="Model"
          notes={[entry.model && <Name key="model">{entry.model}</Name>, ...costOf(entry)]}
          at={at}
        >
          {paragraph(entry.text)}
        </Step>
      );
    case "tool":
      return <ToolCall entry={entry} task={task} />;
    case "action": {
      const [verb, icon, tone] = ACTIONS[entry.action];
      const title = (
        <>
          <Name>{entry.by}</Name> {verb}{" "}
          {entry.tool && (
            <code>
              <Name>{entry.tool}</Name>
            </code>
          )}
        </>
      );
      return (
        <Step
          icon={icon}
          tone={tone}
          title={title}
          notes={[entry.byCaller && "the caller", entry.args !== undefined && "with edits"]}
          at={at}
        >
          {paragraph(entry.reason)}
          <BoxedValue value={entry.args ?? entry.answer} />
        </Step>
      );
    }
    case "failure":
      return (
        <Step icon="warning" tone="danger" title="Failed" notes={[entry.error.code]} at={at}>
          {paragraph(entry.error.message)}
        </Step>
      );
  }
}

function ToolCall({ entry, task }: { entry: ToolEntry; task: TaskDetail }) {
  const { name, args, status, output, outputLength, edited, at } = entry;
  const [open, setOpen] = useState(status === "error");
  const unfinished = isFinal(task.state) ? "Unfinished" : task.waitingFor ? "Waiting" : "Running";
  const title = (
    <>
      <code>
        <Name>{name}</Name>
      </code>{" "}
      {status === "error" && (
        <Badge tone="danger" icon="failed">
          Error
        </Badge>
      )}
      {status === "open" && <Badge icon={unfinished === "Running" ? "spinner" : "paused"}>{unfinished}</Badge>}
    </>
  );
  const json = open && output && /^[[{]/.test(output) ? tryJson(output) : undefined;
  return (
    <Step
      icon="code"
      tone={status === "error" ? "danger" : "neutral"}
      title={title}
      notes={[edited && "edited", ...costOf(entry)]}
      at={at}
    >
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary class="muted small" data-item>
          {output === undefined ? "Arguments" : "Arguments and result"}
        </summary>
        {open && (
          <div class="stack tight">
            <BoxedValue value={args} />
            {output !== undefined && <h3 class="muted small">Result</h3>}
            {output !== undefined && (
              <div class="well mono">{json ? <Value value={json} /> : <Text>{output || "No output"}</Text>}</div>
            )}
            {outputLength && <p class="muted small">This is the start of {counted(outputLength, "character")}.</p>}
          </div>
        )}
      </details>
    </Step>
  );
}

/** A file is named, and its address is text: the console fetches nothing that a caller points to. */
function Parts({ parts }: { parts: ShownPart[] }) {
  const [count, setCount] = useState(FIRST_SHOWN);
  return (
    <>
      {parts.slice(0, count).map(({ text, data, filename, mediaType, bytes, url }, at) => {
        if (text !== undefined) return paragraph(text);
        return <BoxedValue key={at} value={data !== undefined ? data : defined({ filename, mediaType, bytes, url })} />;
      })}
      {parts.length > count && <ShowMore left={parts.length - count} onClick={() => setCount(count + FIRST_SHOWN)} />}
    </>
  );
}
