import { useState } from "preact/hooks";
import { callExample } from "../../templates/call-example.js";
import type { Target } from "../data/api.js";
import { Store, useStore } from "../data/store.js";
import { ProtocolBadge } from "../peers/protocol.js";
import { type EncodedFile, FileInput } from "../schema-form/inputs.js";
import { blankValue, SchemaForm } from "../schema-form/schema-form.js";
import { Badge } from "../ui/badge.js";
import { Button, CopyButton } from "../ui/button.js";
import { Field } from "../ui/field.js";
import { Name } from "../ui/name.js";
import { Text } from "../ui/text.js";
import { type Run, startRun } from "./run.js";
import { RunView } from "./run-view.js";

/** What has been filled in for one target, and its latest run. */
interface Draft {
  input: unknown;
  files: EncodedFile[];
  contextId?: string | undefined;
  run?: Store<Run> | undefined;
}

const drafts = new Map<string, Store<Draft>>();
const NO_RUN = new Store<Run | undefined>(undefined);

function draftOf({ id, inputSchema }: Target): Store<Draft> {
  const draft = drafts.get(id) ?? new Store<Draft>({ input: inputSchema ? blankValue(inputSchema) : "", files: [] });
  drafts.set(id, draft);
  return draft;
}

function About({ target }: { target: Target }) {
  const { name, peer, protocol, served, endpoint, description, annotations = {} } = target;
  return (
    <header class="stack tight">
      <h2 class="row">
        <span class="target-name">
          <Name>{name}</Name>
        </span>
        {protocol && <ProtocolBadge protocol={protocol} />}
        {annotations.readOnlyHint === true && <Badge tone="success">Read-only</Badge>}
        {annotations.destructiveHint === true && annotations.readOnlyHint !== true && (
          <Badge tone="warning" icon="warning">
            Destructive
          </Badge>
        )}
      </h2>
      <p class="muted small dotted">
        <Name>{peer}</Name>
        {served && <span>This server</span>}
        {endpoint && <Name>{endpoint}</Name>}
      </p>
      {description && (
        <p>
          <Text limit={500}>{description}</Text>
        </p>
      )}
    </header>
  );
}

type Change = (change: Partial<Draft>) => void;

function MessageBox({ examples, text, change }: { examples: string[]; text: string; change: Change }) {
  return (
    <>
      <Field label="Message">
        {(control) => (
          <textarea
            {...control}
            required
            value={text}
            onInput={({ currentTarget }) => change({ input: currentTarget.value })}
          />
        )}
      </Field>
      {examples.length > 0 && (
        <div class="row examples">
          <span class="muted small">Examples</span>
          {examples.slice(0, 5).map((example) => (
            <Button key={example} onClick={() => change({ input: example })}>
              <bdi class="truncate">{example}</bdi>
            </Button>
          ))}
        </div>
      )}
    </>
  );
}

/** What an A2A message has besides its input. */
function MessageOptions({ draft, latest, change }: { draft: Draft; latest: string | undefined; change: Change }) {
  const { files, contextId } = draft;
  const conversation = contextId ?? latest;
  const setFile = (at: number, file: unknown) =>
    change({ files: files.toSpliced(at, 1, ...(file ? [file as EncodedFile] : [])) });
  return (
    <>
      <details>
        <summary class="muted">Attach files{files.length > 0 && ` (${files.length})`}</summary>
        <div class="stack tight">
          {[...files, undefined].map((file, at) => (
            <FileInput key={at} label="Attach a file" value={file} onChange={(next) => setFile(at, next)} />
          ))}
        </div>
      </details>
      {conversation && (
        <label class="row">
          <input
            type="checkbox"
            checked={contextId !== undefined}
            onChange={() => change({ contextId: contextId ? undefined : latest })}
          />
          Go on in the same conversation
        </label>
      )}
    </>
  );
}

/** The form of one skill or tool, the call as TypeScript, and its run. */
export function CallForm({ target }: { target: Target }) {
  const { inputSchema, client, examples } = target;
  const store = draftOf(target);
  const draft = useStore(store);
  const run = useStore((draft.run ?? NO_RUN) as Store<Run | undefined>);
  const [showsCode, setShowsCode] = useState(false);
  const change: Change = (part) => store.set({ ...store.value, ...part });
  const { input = {}, files, contextId } = draft;
  const isRunning = run !== undefined && !run.end;
  const code = callExample({ id: target.id, client, input, inputSchema, files, contextId });

  function onSubmit(event: Event) {
    event.preventDefault();
    if (isRunning) return;
    const attached = files.map(({ bytes, ...file }) => ({ ...file, base64: bytes }));
    change({ run: startRun(target, { input, files: attached, contextId }) });
  }

  return (
    <>
      <form
        class="card padded stack call-form"
        onSubmit={onSubmit}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()
        }
      >
        <About target={target} />
        {inputSchema ? (
          <SchemaForm
            label="Input"
            schema={inputSchema}
            value={draft.input}
            onChange={(next) => change({ input: next })}
          />
        ) : (
          <MessageBox examples={examples} text={input as string} change={change} />
        )}
        {target.protocol === "a2a" && (
          <MessageOptions draft={draft} latest={run?.end?.done?.contextId} change={change} />
        )}
        <div class="row">
          <Button type="submit" variant="primary" icon="play" busy={isRunning}>
            Run
          </Button>
          <CopyButton text={code} label="Copy as TypeScript">
            Copy as TypeScript
          </CopyButton>
          <Button variant="quiet" icon="code" onClick={() => setShowsCode(!showsCode)}>
            {showsCode ? "Hide code" : "Show code"}
          </Button>
        </div>
        {showsCode && (
          <pre class="well">
            <Text limit={20_000}>{code}</Text>
          </pre>
        )}
      </form>
      {run && <RunView key={draft.run} run={run} />}
    </>
  );
}
