// One labelled value of a form, and the objects and lists that hold more of them.

import type { ComponentChildren } from "preact";
import { useId, useMemo, useRef, useState } from "preact/hooks";
import { asList, asObject, asText, isObject, type JsonObject, type SchemaObject } from "../../runtime/core/json.js";
import type { SchemaDocument } from "../../runtime/schema/normalize.js";
import { Button } from "../ui/button.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Text } from "../ui/text.js";
import { ChoiceInput, FileInput, type InputProps, JsonInput, NumberInput, TextInput } from "./inputs.js";
import {
  bestShape,
  blankFor,
  blankOf,
  canShow,
  entrySchema,
  itemSchema,
  membersOf,
  type Shape,
  shapeName,
  shapesOf,
} from "./shape.js";

interface FieldProps extends Omit<InputProps, "id" | "schema"> {
  schema: unknown;
  document: SchemaDocument;
  /** The field is the whole form, whose object needs no frame. */
  isRoot?: boolean;
  /** Stands in the place of the name, where that can be edited. */
  nameInput?: ComponentChildren;
  /** Takes an item out of its list or map. */
  onRemove?: (() => void) | undefined;
}

type GroupProps = InputProps & { document: SchemaDocument };

/** A longer list or map is edited as JSON, which keeps typing quick. */
const MOST_ROWS = 100;

const ABOUT_LENGTH = 300;

const letters = (text: string) => text.replace(/[\W_]/g, "").toLowerCase();

const isMap = (schema: SchemaObject) => isObject(schema.additionalProperties) && membersOf(schema).length === 0;

const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<" };

function hintOf({ control, schema }: Shape): string {
  const bounds = Object.entries(BOUNDS).flatMap(([key, sign]) =>
    Math.abs(schema[key] as number) < 1e9 ? `${sign} ${schema[key]}` : [],
  );
  const type = control === "file" ? "file" : (asText(schema.format) ?? asText(schema.type));
  return [type, ...bounds, schema.deprecated && "deprecated"].filter(Boolean).join(" · ");
}

const INPUTS = {
  string: TextInput,
  number: NumberInput,
  choice: ChoiceInput,
  file: FileInput,
  boolean: (props: InputProps) => <ChoiceInput {...props} schema={{ ...props.schema, enum: [true, false] }} />,
  null: () => null,
  object: ObjectFields,
  array: ListFields,
};

/** A value of any schema. One that the schema does not describe is shown as JSON, so that nothing of it is lost. */
export function Field(props: FieldProps) {
  const { name, document, value, required, onChange, isRoot } = props;
  const id = useId();
  const all = useMemo(() => shapesOf(props.schema, document), [props.schema, document]);
  // Where a value may be left out, `null` seldom says more, and is not worth a menu.
  const shapes = required || value === null || all.length !== 2 ? all : all.filter(({ control }) => control !== "null");
  const chosen = useRef<Shape | undefined>(undefined);
  if (!chosen.current || !shapes.includes(chosen.current) || (value !== undefined && !canShow(chosen.current, value))) {
    chosen.current = value === undefined ? shapes[0] : shapes[bestShape(shapes, value, document)];
  }
  const [, redraw] = useState({});
  const shape = chosen.current;
  const isLong = Object.keys(Array.isArray(value) || isObject(value) ? value : {}).length > MOST_ROWS;
  const isGroup = !isLong && (shape?.control === "object" || shape?.control === "array");
  const Input = shape && !isLong ? INPUTS[shape.control] : JsonInput;
  const schema = shape?.schema ?? {};
  const input = (
    <Input {...{ id, name, schema, document, value, required, onChange }} key={shapes.indexOf(shape as Shape)} />
  );
  if (isRoot && isGroup && shapes.length === 1) return input;

  const choose = (next: Shape | undefined) => {
    chosen.current = next;
    redraw({});
    onChange(blankOf(next, document));
  };
  const remove =
    props.onRemove ?? (isGroup && !required && value !== undefined ? () => onChange(undefined) : undefined);
  // Many titles are only the name in other letters.
  const title =
    shapes.length === 1 && letters(asText(schema.title) ?? "") !== letters(name) ? asText(schema.title) : undefined;
  const about = asText(schema.description) ?? title;
  const Label = isGroup ? "span" : "label";
  return (
    <div class="field" {...(isGroup && { role: "group", "aria-label": name })}>
      <div class="field-head">
        {props.nameInput}
        <Label class={props.nameInput ? "visually-hidden" : "field-name"} {...(!isGroup && { for: id })}>
          <Name>{name}</Name>
        </Label>
        {required && !props.onRemove && <span class="field-required">required</span>}
        {shapes.length > 1 ? (
          <select
            class="field-kind"
            aria-label={`Kind of ${name}`}
            value={shapes.indexOf(shape as Shape)}
            onChange={({ currentTarget }) => choose(shapes[currentTarget.selectedIndex])}
          >
            {shapes.map((one, at) => (
              <option key={at} value={at}>
                {shapeName(one, document)}
              </option>
            ))}
          </select>
        ) : (
          shape && <span class="field-hint">{hintOf(shape)}</span>
        )}
        {remove && <Button variant="quiet" class="push" icon="close" label={`Remove ${name}`} onClick={remove} />}
      </div>
      <p class="field-about" id={`${id}-about`}>
        {about && <Text limit={ABOUT_LENGTH}>{about}</Text>}
      </p>
      {shape?.control === "object" && value === undefined && !isMap(schema) ? (
        <AddButton label="Add" name={name} onClick={() => choose(shape)} />
      ) : (
        input
      )}
    </div>
  );
}

/** Adds fields, and moves the focus to the first of them. */
function AddButton({ label, name, onClick }: { label: string; name: string; onClick(): void }) {
  const add = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    const group = currentTarget.parentElement as HTMLElement;
    const controls = () => [...group.querySelectorAll<HTMLElement>("input, select, textarea")];
    const before = new Set(controls());
    onClick();
    requestAnimationFrame(() =>
      controls()
        .find((control) => !before.has(control))
        ?.focus(),
    );
  };
  return (
    <button type="button" class="button add" aria-label={`${label} ${name}`} onClick={add}>
      <Icon name="plus" />
      {label.replace(/ to$/, "")}
    </button>
  );
}

/** A key for each row that stays with it when an earlier row is taken out or its name is changed. */
function useRowKeys(count: number) {
  const { current: keys } = useRef<object[]>([]);
  while (keys.length < count) keys.push({});
  return keys;
}

const withMember = (object: JsonObject, key: string, value: unknown): JsonObject =>
  value === undefined
    ? Object.fromEntries(Object.entries(object).filter(([other]) => other !== key))
    : { ...object, [key]: value };

function ObjectFields({ name, schema, document, value, onChange }: GroupProps) {
  const object = asObject(value);
  const members = useMemo(() => membersOf(schema), [schema]);
  const takesKeys = Boolean(schema.patternProperties ?? schema.additionalProperties ?? !schema.properties);
  return (
    <div class="fields">
      {members.map(({ key, ...member }) => (
        <Field
          {...member}
          key={key}
          name={key}
          document={document}
          value={Object.hasOwn(object, key) ? object[key] : undefined}
          onChange={(next) => onChange(withMember(object, key, next))}
        />
      ))}
      <MapFields
        {...{ name, schema, document, object, onChange }}
        named={members.map(({ key }) => key)}
        canAdd={takesKeys}
      />
      {members.length === 0 && !takesKeys && <p class="field-about">There is nothing to fill in.</p>}
    </div>
  );
}

interface MapProps extends Pick<GroupProps, "name" | "schema" | "document" | "onChange"> {
  object: JsonObject;
  named: string[];
  canAdd: boolean;
}

type Entry = [key: string, value: unknown];

/** The keys of an object that its schema does not name. Rows are kept here, since a key may be empty or taken as it is typed. */
function MapFields({ name, schema, document, object, named, canAdd, onChange }: MapProps) {
  const [draft, setDraft] = useState<Entry[]>([]);
  const own = Object.entries(object).filter(([key]) => !named.includes(key));
  const isUsable = ([key]: Entry, at: number, rows: Entry[]) =>
    key !== "" && !named.includes(key) && rows.findIndex(([other]) => other === key) === at;
  const stored = (rows: Entry[]) => rows.filter(isUsable).filter(([, item]) => item !== undefined);
  const kept = stored(draft);
  const rows = kept.length === own.length && kept.every(([key, item]) => object[key] === item) ? draft : own;
  const keys = useRowKeys(rows.length);
  const item = useMemo(() => entrySchema(schema), [schema]);
  const set = (next: Entry[]) => {
    setDraft(next);
    onChange(Object.fromEntries([...Object.entries(object).filter(([key]) => named.includes(key)), ...stored(next)]));
  };
  return (
    <>
      {rows.map((row, at) => (
        <Field
          key={keys[at]}
          name={row[0] || "value"}
          nameInput={
            <input
              type="text"
              class="field-key"
              aria-label={`Key ${at + 1} of ${name}`}
              placeholder="Key"
              value={row[0]}
              ref={(input) => input?.setCustomValidity(isUsable(row, at, rows) ? "" : "Enter a key that is not taken.")}
              onInput={({ currentTarget }) => set(rows.with(at, [currentTarget.value, row[1]]))}
            />
          }
          schema={item}
          document={document}
          value={row[1]}
          required
          onChange={(next) => set(rows.with(at, [row[0], next]))}
          onRemove={() => {
            keys.splice(at, 1);
            set(rows.toSpliced(at, 1));
          }}
        />
      ))}
      {canAdd && (
        <AddButton label="Add a key to" name={name} onClick={() => set([...rows, ["", blankFor(item, document)]])} />
      )}
    </>
  );
}

function ListFields({ name, schema, document, value, required, onChange }: GroupProps) {
  const items = asList(value);
  const keys = useRowKeys(items.length);
  const next = itemSchema(schema, items.length);
  return (
    <div class="fields">
      {items.map((item, at) => (
        <Field
          key={keys[at]}
          name={`${name} ${at + 1}`}
          schema={itemSchema(schema, at)}
          document={document}
          value={item}
          required
          onChange={(changed) => onChange(items.with(at, changed))}
          onRemove={() => {
            keys.splice(at, 1);
            onChange(items.length === 1 && !required ? undefined : items.toSpliced(at, 1));
          }}
        />
      ))}
      {next !== false && !(items.length >= (schema.maxItems as number)) && (
        <AddButton label="Add an item to" name={name} onClick={() => onChange([...items, blankFor(next, document)])} />
      )}
    </div>
  );
}
