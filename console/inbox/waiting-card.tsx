import "./inbox.css";
import { useRef, useState } from "preact/hooks";
import { api, type ItemAnswer } from "../data/api.js";
import { noteTaskChange } from "../data/summary.js";
import { useAction } from "../data/use-action.js";
import { href } from "../shell/route.js";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Name } from "../ui/name.js";
import { Failure } from "../ui/states.js";
import { Text } from "../ui/text.js";
import { Ago } from "../ui/time.js";
import { Approval } from "./approval.js";
import { dropDraft } from "./draft.js";
import type { Item } from "./item.js";
import { Question, SignInRequest } from "./question.js";

/** All that one task waits for in one pause. */
export type Waiting = [Item, ...Item[]];

/** Names a pause. The next pause of the same task has another name. */
export const pauseKey = (items: Waiting) => [items[0].taskId, ...items.map(({ id }) => id)].join(" ");

const KINDS = {
  approval: { label: "Approval", icon: "shield", tone: "warning", Body: Approval },
  question: { label: "Question", icon: "question", tone: "info", Body: Question },
  auth: { label: "Sign-in", icon: "person", tone: "info", Body: SignInRequest },
} as const;

function Answered({ answer: { approved, args } }: { answer: ItemAnswer }) {
  if (approved === false)
    return (
      <Badge tone="danger" icon="banned">
        Denied
      </Badge>
    );
  return (
    <Badge tone="success" icon="done">
      {approved ? `Approved${args ? " with edits" : ""}` : "Answered"}
    </Badge>
  );
}

async function sendAnswers(taskId: string | undefined, answers: ItemAnswer[]) {
  if (taskId) await api.answerTask({ id: taskId, body: { answers } });
  else for (const { id, ...body } of answers) await api.answerWaitingCall({ id, body });
}

interface WaitingCardProps {
  items: Waiting;
  /** The task waits for these no more. */
  gone: boolean;
  /** Leaves out whose they are, for a page that says so itself. */
  bare?: boolean;
}

/**
 * The approvals or the question of one task. It keeps its size when it is answered, here or elsewhere, so that no other
 * card's button comes under the pointer. The first answer would wake the task, so all of them are sent together.
 */
export function WaitingCard({ items, gone, bare }: WaitingCardProps) {
  const [{ taskId, caller, skill, since, preview }] = items;
  const card = useRef<HTMLElement>(null);
  const [answers, setAnswers] = useState<ItemAnswer[]>([]);
  const [sent, setSent] = useState(false);
  const {
    run: send,
    busy,
    error,
  } = useAction(async (all: ItemAnswer[]) => {
    await sendAnswers(taskId, all).finally(noteTaskChange);
    items.forEach(dropDraft);
    setSent(true);
    keep(all);
  });

  // The buttons go, and the focus would go with them.
  function keep(given: ItemAnswer[]) {
    card.current?.focus({ preventScroll: true });
    setAnswers(given);
  }

  function outcomeOf({ id }: Item) {
    const answer = answers.find((one) => one.id === id);
    if (answer && sent) return <Answered answer={answer} />;
    if (gone && !busy) return <Badge icon="info">No longer waiting</Badge>;
    if (!answer) return undefined;
    return (
      <>
        <Answered answer={answer} />
        <span class="muted small">Sent when all {items.length} are decided</span>
        <Button variant="quiet" onClick={() => keep(answers.filter((one) => one !== answer))}>
          Undo
        </Button>
      </>
    );
  }

  function onAnswer(answer: ItemAnswer) {
    const all = [...answers, answer];
    if (all.length === items.length) send(all);
    else keep(all);
  }

  return (
    <article ref={card} class="card waiting" tabIndex={-1} data-item data-over={sent || gone || undefined}>
      {items.map((item) => {
        const { label, icon, tone, Body } = KINDS[item.kind];
        return (
          <section key={item.id} class="stack">
            <h2 class="row">
              <Badge tone={tone} icon={icon}>
                {label}
              </Badge>
              {item.tool && (
                <span class="mono">
                  <Name>{item.tool}</Name>
                </span>
              )}
            </h2>
            <Body item={item} outcome={outcomeOf(item)} busy={busy} onAnswer={onAnswer} />
          </section>
        );
      })}
      <Failure error={error} />
      {!bare && (
        <footer class="row muted small">
          {preview && !preview.startsWith("{") && (
            <span class="request truncate">
              <Text>{preview}</Text>
            </span>
          )}
          <span class="dotted">
            {caller && <Name>{caller}</Name>}
            {skill && <Name>{skill}</Name>}
            <Ago at={since} />
          </span>
          {taskId ? (
            <a class="push" href={href(["tasks", taskId])}>
              View task
            </a>
          ) : (
            <span class="push">A direct call</span>
          )}
        </footer>
      )}
    </article>
  );
}
