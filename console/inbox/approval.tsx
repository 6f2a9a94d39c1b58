import { useState } from "preact/hooks";
import { asObject, isObject, stringifyJson } from "../../runtime/core/json.js";
import { SchemaForm } from "../schema-form/schema-form.js";
import { Button } from "../ui/button.js";
import { Confirm } from "../ui/confirm.js";
import { Name } from "../ui/name.js";
import { Notice } from "../ui/states.js";
import { hasHidden, Text } from "../ui/text.js";
import { BoxedValue, Value } from "../ui/value.js";
import { useDraft } from "./draft.js";
import type { ItemProps } from "./item.js";

/** A tool call that waits for a yes, with its arguments to read or to edit. */
export function Approval({ item, outcome, busy, onAnswer }: ItemProps) {
  const { id, tool = "this call", args, inputSchema } = item;
  const [draft, setDraft] = useDraft(item);
  const [valid, setValid] = useState(true);
  const [denying, setDenying] = useState(false);
  const editing = draft !== undefined;
  const json = stringifyJson((editing ? draft : args) ?? {});
  const edited = editing && json !== stringifyJson(args ?? {});
  const approve = () => onAnswer({ id, approved: true, ...(edited && { args: asObject(draft) }) });
  return (
    <>
      {/* The toolkit's own prompt says only what the card shows. */}
      {!item.prompt.startsWith("Allow the call of ") && (
        <p>
          <Text>{item.prompt}</Text>
        </p>
      )}
      <BoxedValue value={item.data} />
      {editing ? (
        <fieldset disabled={Boolean(outcome)}>
          <SchemaForm
            label="Arguments"
            schema={inputSchema}
            value={draft}
            onChange={(value) => setDraft(value ?? {})}
            onValidity={setValid}
          />
        </fieldset>
      ) : (
        <div class="well">{json === "{}" ? <span class="muted">No arguments</span> : <Value value={args} />}</div>
      )}
      {hasHidden(json) && (
        <Notice tone="warning">These arguments hold characters that are invisible, or that reorder text.</Notice>
      )}
      <div class="row decision">
        {outcome ?? (
          <>
            <Button
              variant="primary"
              icon="check"
              busy={busy}
              disabled={editing && !(valid && isObject(draft))}
              onClick={approve}
            >
              {edited ? "Approve with edits" : "Approve"}
            </Button>
            <Button onClick={() => setDenying(true)}>Deny</Button>
            <Button
              variant="quiet"
              icon={editing ? "close" : "edit"}
              onClick={() => setDraft(editing ? undefined : (args ?? {}))}
            >
              {editing ? "Discard edits" : "Edit"}
            </Button>
          </>
        )}
      </div>
      {denying && (
        <Confirm
          title="Deny this call?"
          action="Deny"
          danger
          reasonHint="The model, or the caller, is told this."
          onConfirm={async (given) => onAnswer({ id, approved: false, ...given })}
          onClose={() => setDenying(false)}
        >
          <p>
            <code>
              <Name>{tool}</Name>
            </code>{" "}
            will not run.
          </p>
        </Confirm>
      )}
    </>
  );
}
