// A `Pause` as an elicitation, and the elicitation's result as the answer that the tool gets.
import { type ElicitRequestParams, isSpecType } from "@modelcontextprotocol/server";
import { asObject, asText, type JsonObject, stringifyJson, tryJson } from "../../core/json.js";
import type { Pause } from "../../core/pause.js";
import { createCheck } from "../../schema/validate.js";

/** How a question is put to a client. */
export interface ElicitationForm {
  /** Names the question among a call's `inputRequests`. */
  key: string;
  params: ElicitRequestParams;
  /** The answer in the content of an accepted form, or what is wrong with it. */
  read(content: JsonObject): { answer: unknown; problem?: string | undefined };
}

const oneField = (answer: unknown) => ({ type: "object", properties: { answer }, required: ["answer"] });

/** A form has only flat fields of a few kinds. Any other schema is asked for in one field: as it is, or as JSON. */
export function toForm({ kind, prompt: message, schema = { type: "string" }, url }: Pause): ElicitationForm {
  const key = asText(asObject(schema).title) ?? "answer";
  if (kind === "auth") {
    const params = url
      ? { mode: "url", message, url }
      : { message, requestedSchema: { type: "object", properties: {} } };
    return { key, params: params as ElicitRequestParams, read: () => ({ answer: true }) };
  }
  const { $schema: _, ...bare } = asObject(schema);
  const asJson = { type: "string", description: `JSON that fits this schema: ${stringifyJson(bare)}` };
  const ways: [requestedSchema: unknown, read: (content: JsonObject) => unknown][] = [
    [bare, (content) => content],
    [oneField(bare), ({ answer }) => answer],
    [oneField(asJson), ({ answer }) => tryJson(asText(answer) ?? "") ?? answer],
  ];
  const [requestedSchema, read] = ways.find(([requestedSchema]) =>
    isSpecType.ElicitRequestFormParams({ message, requestedSchema }),
  ) as (typeof ways)[number];
  return {
    key,
    params: { mode: "form", message, requestedSchema } as ElicitRequestParams,
    read(content) {
      const answer = read(content);
      return { answer, problem: createCheck(schema)(answer) };
    },
  };
}

/** The modes of elicitation that a client with these capabilities has. One that names no mode has forms. */
export function elicitationModes(capabilities: unknown): { form: boolean; url: boolean } {
  const { elicitation } = asObject(capabilities);
  const { form, url } = asObject(elicitation);
  return { form: form !== undefined || (elicitation !== undefined && url === undefined), url: url !== undefined };
}
