// The controls of single values. What is typed wrong is reported through the browser's own validation of the form.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import {
  asList,
  asObject,
  asText,
  parseJson,
  type SchemaObject,
  stringifyJson,
  tryJson,
} from "../../runtime/core/json.js";
import { Button } from "../ui/button.js";
import { digits } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { indexOfValue, shown } from "./shape.js";

/** What every control is given. A value of `undefined` is one that is left out. */
export interface InputProps {
  id: string;
  name: string;
  schema: SchemaObject;
  value: unknown;
  required: boolean;
  onChange(value: unknown): void;
}

const PROSE = /task|text|content|body|prompt|message|code$|script|markdown|instruction|description|sql/i;
const LONG_LINE = 80;
/** As base64 this is 27 MiB, which fits a server's default `maxBodyBytes`. */
const LARGEST_FILE_MIB = 20;

function placeholderOf(schema: SchemaObject): string {
  const [example] = asList(schema.examples);
  if ((schema.default ?? "") !== "") return `Default: ${shown(schema.default)}`;
  return example === undefined ? "" : `For example: ${shown(example)}`;
}

const common = ({ id, schema }: InputProps) => ({
  id,
  "aria-describedby": `${id}-about`,
  placeholder: placeholderOf(schema),
});

export function TextInput(props: InputProps) {
  const { name, schema, required, onChange } = props;
  const value = (props.value as string | undefined) ?? "";
  const [isLong] = useState(PROSE.test(name) || value.length > LONG_LINE);
  const shared = {
    ...common(props),
    value,
    // An empty text that is there already stays valid.
    required: required && props.value === undefined,
    spellcheck: false,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      onChange(currentTarget.value || (required ? "" : undefined)),
  };
  if (schema.format === "password") return <input {...shared} type="password" autocomplete="off" />;
  return isLong || /[\r\n]/.test(value) ? (
    <textarea {...shared} rows={2} />
  ) : (
    <input {...shared} type="text" autocomplete="off" />
  );
}

/** Text that stands for a value. It stays as it was typed, also while `read` throws at it. */
function useDraft<Element extends HTMLInputElement | HTMLTextAreaElement>(
  { value, onChange }: Pick<InputProps, "value" | "onChange">,
  read: (text: string) => unknown,
) {
  const ref = useRef<Element>(null);
  const [draft, setDraft] = useState<{ text: string; value: unknown; problem: string }>();
  const current = draft && draft.value === value ? draft : undefined;
  const problem = current?.problem ?? "";
  useLayoutEffect(() => ref.current?.setCustomValidity(problem), [problem]);
  const onInput = ({ currentTarget: { value: text } }: { currentTarget: Element }) => {
    try {
      const next = text.trim() === "" ? undefined : read(text);
      setDraft({ text, value: next, problem: "" });
      onChange(next);
    } catch (error) {
      setDraft({ text, value, problem: (error as Error).message });
    }
  };
  const text = current?.text ?? stringifyJson(value, 2) ?? "";
  return { problem, field: { ref, value: text, onInput, "aria-invalid": problem !== "", spellcheck: false } };
}

const Problem = ({ text }: { text: string }) => (text ? <p class="field-error">{text}</p> : null);

export function NumberInput(props: InputProps) {
  // A text box, since one for numbers rounds long integers and changes under the mouse wheel.
  const { problem, field } = useDraft<HTMLInputElement>(props, (text) => {
    const number = tryJson(text) ?? Number(text);
    if (typeof number === "bigint" || Number.isInteger(number)) return number;
    if (props.schema.type === "integer") throw new Error("Enter a whole number.");
    if (Number.isFinite(number)) return number;
    throw new Error("Enter a number.");
  });
  return (
    <>
      <input {...common(props)} {...field} type="text" required={props.required} autocomplete="off" />
      <Problem text={problem} />
    </>
  );
}

export function JsonInput(props: Pick<InputProps, "id" | "value" | "required" | "onChange"> & { label?: string }) {
  const { problem, field } = useDraft<HTMLTextAreaElement>(props, parseJson);
  return (
    <>
      <textarea {...field} id={props.id} aria-label={props.label} class="mono" rows={4} required={props.required} />
      <Problem text={problem} />
    </>
  );
}

export function ChoiceInput({ id, schema, value, required, onChange }: InputProps) {
  const values = asList(schema.enum);
  const at = value === undefined ? -1 : indexOfValue(values, value);
  const unset = (schema.default ?? undefined) === undefined ? "Not set" : `Default: ${shown(schema.default)}`;
  return (
    <select
      id={id}
      aria-describedby={`${id}-about`}
      required={required}
      value={at < 0 ? "" : at}
      onChange={({ currentTarget }) =>
        onChange(currentTarget.value === "" ? undefined : values[Number(currentTarget.value)])
      }
    >
      <option value="">{required ? "Choose…" : unset}</option>
      {values.map((one, index) => (
        <option key={index} value={index}>
          {asText(asList(schema.enumNames)[index]) ?? (shown(one) || '""')}
        </option>
      ))}
    </select>
  );
}

/** A file as JSON holds it. */
export interface EncodedFile {
  name: string;
  mediaType?: string | undefined;
  /** In base64. */
  bytes: string;
}

function encodeFile(file: File): Promise<EncodedFile> {
  return new Promise((resolve, reject) => {
    if (file.size > LARGEST_FILE_MIB << 20) throw new Error(`Choose a file of at most ${LARGEST_FILE_MIB} MiB.`);
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => {
      const bytes = /;base64,([^,]*)$/.exec(reader.result as string)?.[1] ?? "";
      resolve({ name: file.name, ...(file.type && { mediaType: file.type }), bytes });
    };
    reader.readAsDataURL(file);
  });
}

export function FileInput({
  id,
  label,
  value,
  required,
  onChange,
}: Pick<InputProps, "value" | "onChange"> & Partial<InputProps> & { label?: string }) {
  const [problem, setProblem] = useState("");
  const choose = async (input: HTMLInputElement) => {
    const file = input.files?.[0];
    setProblem("");
    try {
      if (file) onChange(await encodeFile(file));
    } catch (error) {
      input.value = "";
      setProblem((error as Error).message);
    }
  };
  if (value === undefined) {
    return (
      <>
        <input
          id={id}
          aria-label={label}
          type="file"
          required={required}
          onChange={({ currentTarget }) => choose(currentTarget)}
        />
        <Problem text={problem} />
      </>
    );
  }
  const { name, bytes } = asObject(value);
  const size = Math.floor((String(bytes).replace(/=+$/, "").length * 3) / 4);
  return (
    <p class="row well">
      <Name>{asText(name) ?? "A file"}</Name>
      <span class="muted small">{digits(size)} bytes</span>
      <Button class="push" onClick={() => onChange(undefined)}>
        Change
      </Button>
    </p>
  );
}
