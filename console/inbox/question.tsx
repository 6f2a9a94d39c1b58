import { useState } from "preact/hooks";
import { blankValue, SchemaForm } from "../schema-form/schema-form.js";
import { Button } from "../ui/button.js";
import { Text } from "../ui/text.js";
import { BoxedValue } from "../ui/value.js";
import { useDraft } from "./draft.js";
import type { ItemProps } from "./item.js";

/** A question that the caller was asked, which the operator may answer in their place. */
export function Question({ item, outcome, busy, onAnswer }: ItemProps) {
  const { id, prompt, data, schema } = item;
  const [draft, setDraft] = useDraft(item);
  const [valid, setValid] = useState(true);
  const [blank] = useState(() => schema && blankValue(schema));
  const answer = draft === undefined ? blank : draft;
  return (
    <>
      <p class="prompt">
        <Text>{prompt}</Text>
      </p>
      <BoxedValue value={data} />
      <fieldset disabled={Boolean(outcome)}>
        {schema ? (
          <SchemaForm label="Answer" schema={schema} value={answer} onChange={setDraft} onValidity={setValid} />
        ) : (
          <textarea
            aria-label="Answer"
            placeholder="Your answer"
            value={String(draft ?? "")}
            onInput={(event) => setDraft(event.currentTarget.value || undefined)}
          />
        )}
      </fieldset>
      <div class="row decision">
        {outcome ?? (
          <>
            <Button
              variant="primary"
              busy={busy}
              disabled={!valid || answer === undefined}
              onClick={() => onAnswer({ id, answer })}
            >
              Send answer
            </Button>
            {!item.taskId && <Button onClick={() => onAnswer({ id, approved: false })}>Decline</Button>}
          </>
        )}
      </div>
    </>
  );
}

/** A sign-in that a peer asks for. Its address is the peer's word, so it is shown and is no link. */
export function SignInRequest({ item: { id, prompt, url }, outcome, busy, onAnswer }: ItemProps) {
  return (
    <>
      <p class="prompt">
        <Text>{prompt}</Text>
      </p>
      {url && (
        <div class="well mono">
          <Text exact>{url}</Text>
        </div>
      )}
      <div class="row decision">
        {outcome ?? (
          <>
            <Button variant="primary" busy={busy} onClick={() => onAnswer({ id, answer: true })}>
              Signed in, go on
            </Button>
            <Button onClick={() => onAnswer({ id, answer: false })}>Decline</Button>
          </>
        )}
      </div>
    </>
  );
}
