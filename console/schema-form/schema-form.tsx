import "./schema-form.css";
import { useEffect, useId, useMemo, useRef, useState } from "preact/hooks";
import { type JsonSchema, stringifyJson } from "../../runtime/core/json.js";
import { SchemaDocument } from "../../runtime/schema/normalize.js";
import { Field } from "./fields.js";
import { JsonInput } from "./inputs.js";
import { blankFor } from "./shape.js";

interface SchemaFormProps {
  /** What the value is called, such as "Arguments". */
  label: string;
  /** With none, the value may be any JSON. */
  schema?: JsonSchema | undefined;
  value: unknown;
  onChange(value: unknown): void;
  /** Is told whether each required field is filled, and all text is what it must be. */
  onValidity?(isValid: boolean): void;
}

/** The value that a form of `schema` starts with. */
export function blankValue(schema: JsonSchema): unknown {
  const document = new SchemaDocument(schema);
  return blankFor(document.root, document);
}

/** Edits a JSON value in fields that are made from its schema, or as JSON. A `<form>` around it is not submitted while it is invalid. */
export function SchemaForm({ label, schema, value, onChange, onValidity }: SchemaFormProps) {
  const id = useId();
  const root = useRef<HTMLDivElement>(null);
  // By its text, since a screen that polls has a new copy each time, and the fields must keep their state.
  const document = useMemo(() => new SchemaDocument(schema ?? true), [stringifyJson(schema)]);
  const [asJson, setAsJson] = useState(schema === undefined);
  // Text that stands for no value changes nothing, but must be noticed too.
  const [, redraw] = useState({});
  useEffect(() => onValidity?.(!root.current?.querySelector(":invalid")));
  const show = (json: boolean) => {
    // Text that stands for no value would be lost by the change.
    const unread = root.current?.querySelector<HTMLInputElement>('[aria-invalid="true"]');
    if (unread) unread.reportValidity();
    else setAsJson(json);
  };
  return (
    <div class="schema-form" ref={root} onInput={() => redraw({})}>
      <div class="row">
        <h3>{label}</h3>
        <div class="switch push">
          {[false, true].map((json) => (
            <button key={json} type="button" aria-pressed={json === asJson} onClick={() => show(json)}>
              {json ? "JSON" : "Form"}
            </button>
          ))}
        </div>
      </div>
      {asJson ? (
        <JsonInput id={id} label={`${label} as JSON`} value={value} required onChange={onChange} />
      ) : (
        <Field isRoot required name={label.toLowerCase()} schema={document.root} {...{ document, value, onChange }} />
      )}
    </div>
  );
}
