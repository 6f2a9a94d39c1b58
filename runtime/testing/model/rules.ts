// What providers refuse, as their SDKs and their users' reports state it. Each rule gives the error's fields.
import { asList, asObject, isObject, type JsonObject, someScalar } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import type { ModelStyle } from "../../loop/options.js";
import { walkSchema } from "../../schema/walk.js";
import { longerSide, viewableType } from "../../tools/file-type.js";
import { traitsOf } from "./models.js";
import { type Block, type PlacedBlock, signature } from "./prompt.js";

/** A request, as the rules see it. */
export interface Sent {
  style: ModelStyle;
  body: string;
  json: JsonObject;
  blocks: readonly PlacedBlock[];
  contextWindow: number;
}

/** Why a request is refused. */
export interface BrokenRule {
  message: string;
  code?: string;
  status?: number;
}

type Rule = (sent: Sent) => BrokenRule | string | undefined;

const NAME = /^[\w-]{1,64}$/;
const LONGEST_ID: Record<ModelStyle, number> = { openai: 40, "openai-responses": 64, anthropic: Infinity };
// What JavaScript can compile and Python cannot: properties, named groups, and code points in braces.
const NOT_PYTHON = /(?<!\\)(\\\\)*(\\[pPu]\{|\\k<|\(\?<[^=!])/;

/** The rule that `check` finds nothing wrong with any block of these kinds. */
const each =
  (kinds: Block["kind"][], check: (block: PlacedBlock, sent: Sent, i: number) => string | false | undefined): Rule =>
  (sent) => {
    for (const [i, block] of sent.blocks.entries()) {
      const problem = kinds.includes(block.kind) && check(block, sent, i);
      if (problem) return `${block.path}: ${problem}`;
    }
    return undefined;
  };

const ofKind = ({ blocks }: Sent, ...kinds: Block["kind"][]) => blocks.filter(({ kind }) => kinds.includes(kind));

const wellFormed: Rule = ({ body, json }) =>
  /\\ud[89a-f]/i.test(body) && someScalar(json, (value) => typeof value === "string" && /\p{Surrogate}/u.test(value))
    ? "The request body is not valid JSON: no low surrogate in string"
    : undefined;

const hasMessages: Rule = (sent) =>
  sent.blocks.some(({ role }) => role !== "system") ? undefined : "At least one message is required.";

const names = each(["tool", "call"], ({ name = "" }) => !NAME.test(name) && `name does not match '${NAME.source}'`);

const uniqueTools: Rule = (sent) => {
  const tools = ofKind(sent, "tool");
  return new Set(tools.map(({ name }) => name)).size < tools.length ? "tools: Tool names must be unique." : undefined;
};

const ids = each(["call", "result"], ({ id = "" }, { style }) => {
  if (id.length > LONGEST_ID[style])
    return `string too long. Expected an id of at most ${LONGEST_ID[style]} characters.`;
  return !(style === "anthropic" ? /^[\w-]+$/ : /./).test(id) && `invalid id '${id}'`;
});

/** Every call has its result before anything else is said, and every result has its call. */
const pairs: Rule = ({ style, blocks }) => {
  const open = new Map<unknown, Block>();
  const seen = new Set<unknown>();
  let answering = false;
  for (const block of blocks) {
    const { kind, role, id, path, nested } = block;
    if (kind === "result") {
      if (!open.delete(id)) return `${path}: the tool result for '${id}' has no call in the turn before it.`;
    } else if (open.size > 0 && !nested && (answering || role !== "assistant")) break;
    answering = role !== "assistant";
    if (kind !== "call") continue;
    if (open.has(id) || (style === "anthropic" && seen.has(id))) return `${path}: tool call ids must be unique`;
    open.set(id, block);
    seen.add(id);
  }
  const [call] = open.values();
  return call && `${call.path}: the tool call '${call.id}' has no result immediately after it.`;
};

const schemas = each(["tool"], ({ schema }, { style }) => {
  if (!isObject(schema)) return undefined;
  if (schema.type !== "object" || schema.anyOf || schema.oneOf || schema.allOf) {
    return "the schema must have type 'object', and no oneOf, allOf or anyOf at the top level";
  }
  if (style === "anthropic") {
    const key = Object.keys(asObject(schema.properties)).find((name) => !/^[\w.-]{1,64}$/.test(name));
    return key !== undefined && `property key '${key}' does not match '^[a-zA-Z0-9_.-]{1,64}$'`;
  }
  return schema.properties ? openAISchemaProblem(schema) : "object schema missing properties";
});

function openAISchemaProblem(schema: JsonObject): string | undefined {
  let problem: string | undefined;
  walkSchema(schema, ({ type, items, pattern, patternProperties }) => {
    if (type === "array" && items === undefined) problem = "array schema missing items";
    for (const source of [pattern, ...Object.keys(asObject(patternProperties))]) {
      if (typeof source === "string" && NOT_PYTHON.test(source)) problem = `'${source}' is not a 'regex'`;
    }
  });
  return problem && `Invalid schema: ${problem}`;
}

const answerSchema: Rule = ({ json }) => {
  const { schema } = asObject(asObject(json.response_format).json_schema ?? asObject(json.text).format);
  return isObject(schema) ? openAISchemaProblem(schema) : undefined;
};

const files = each(["image", "document"], ({ kind, text, mediaType, nested }, sent) => {
  if (nested && sent.style === "openai") return "Image URLs and files are only allowed for messages with role 'user'.";
  if (mediaType === undefined) return undefined;
  const bytes = Buffer.from(text, "base64");
  const found = viewableType(bytes);
  if (!found || (found === "application/pdf") !== (kind === "document")) return `Could not process ${kind}`;
  if (kind === "document") return undefined;
  if (sent.style !== "anthropic") return bytes.length > 20 * MiB && "image exceeds the 20 MB maximum";
  if (found !== mediaType) return `The image was specified as ${mediaType}, but appears to be ${found}`;
  if (text.length > 10 * MiB) return `image exceeds 10 MB maximum: ${text.length} bytes > ${10 * MiB} bytes`;
  const count = ofKind(sent, "image").length;
  if (count > 100) return "too many images: at most 100 are allowed";
  const most = count > 20 ? 2000 : 8000;
  return longerSide(bytes) > most && `At least one of the image dimensions exceed max allowed size: ${most} pixels`;
});

const size: Rule = ({ style, body }) =>
  body.length > (style === "anthropic" ? 32 : 50) * MiB
    ? { status: 413, message: "Request exceeds the maximum size" }
    : undefined;

const openAIOptions: Rule = ({ style, json }) => {
  const { thinks, neverThinks, toolsNeedResponses } = traitsOf(json.model);
  const tools = asList(json.tools).length;
  const effort = json.reasoning_effort ?? asObject(json.reasoning).effort;
  const unsupported = (name: string) => `Unsupported parameter: '${name}' is not supported with this model.`;
  if (tools > 128)
    return `Invalid 'tools': array too long. Expected an array with maximum length 128, but got ${tools}.`;
  if (neverThinks && asList(json.include).includes("reasoning.encrypted_content")) {
    return "Encrypted content is not supported with this model.";
  }
  if (neverThinks && effort) return unsupported("reasoning.effort");
  if (thinks && json.max_tokens !== undefined)
    return `${unsupported("max_tokens")} Use 'max_completion_tokens' instead.`;
  if (thinks && effort !== "none" && (json.temperature ?? 1) !== 1) return unsupported("temperature");
  if (style === "openai" && toolsNeedResponses && tools > 0 && effort !== "none") {
    return `Function tools with reasoning_effort are not supported for ${json.model} in /v1/chat/completions. Use /v1/responses, or set reasoning_effort to 'none'.`;
  }
  return undefined;
};

const anthropicOptions: Rule = ({ json, blocks }) => {
  const { max_tokens: limit, model, thinking, cache_control } = json;
  const { maxOutput } = traitsOf(model);
  const budget = asObject(thinking).budget_tokens;
  if (typeof limit !== "number") return "max_tokens: Field required";
  if (limit > maxOutput) {
    return `max_tokens: ${limit} > ${maxOutput}, which is the maximum allowed number of output tokens for ${model}`;
  }
  if (typeof budget === "number" && (budget < 1024 || budget >= limit)) {
    return "`thinking.budget_tokens` must be at least 1024, and less than `max_tokens`.";
  }
  const breakpoints = blocks.filter(({ breakpoint }) => breakpoint).length + (cache_control ? 1 : 0);
  return breakpoints > 4
    ? `A maximum of 4 blocks with cache_control may be provided. Found ${breakpoints}.`
    : undefined;
};

const noBlankText = each(
  ["text"],
  ({ text }) => !text.trim() && "text content blocks must contain non-whitespace text",
);

/** Thinking is bound to the prompt before it, and to the thinking before it unless all of that was dropped. */
const boundThinking: Rule = ({ blocks }) => {
  let earlier: PlacedBlock | undefined;
  for (const block of blocks) {
    if (block.kind !== "reasoning") continue;
    const fits = earlier ? block.id === signature(block, earlier) : block.id?.startsWith(`${block.binding}.`);
    if (!fits) {
      return `${block.path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
    }
    earlier = block;
  }
  return undefined;
};

const reasoningItems = each(["reasoning"], ({ id }, { blocks }, i) => {
  if (!id) return "Item of type 'reasoning' not found. Items are not persisted when `store` is set to false.";
  if (!/^\w+\.\w+$/.test(id)) return "The encrypted content of the reasoning item could not be verified.";
  return blocks[i + 1]?.role !== "assistant" && "Item of type 'reasoning' was provided without its following item.";
});

const fitsWindow: Rule = ({ style, blocks, contextWindow: most }) => {
  const tokens = blocks.at(-1)?.tokens ?? 0;
  if (tokens <= most) return undefined;
  if (style === "anthropic") return `prompt is too long: ${tokens} tokens > ${most} maximum`;
  const message =
    style === "openai"
      ? `This model's maximum context length is ${most} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`
      : "Your input exceeds the context window of this model. Please adjust your input and try again.";
  return { message, code: "context_length_exceeded" };
};

const SHARED = [size, wellFormed, hasMessages, names, ids, pairs, schemas, files];
const OPENAI = [...SHARED, openAIOptions, answerSchema, reasoningItems, fitsWindow];
const ANTHROPIC = [...SHARED, anthropicOptions, uniqueTools, noBlankText, boundThinking, fitsWindow];

/** Why the provider would refuse a request, if it would. */
export function refusalOf(sent: Sent): BrokenRule | undefined {
  for (const rule of sent.style === "anthropic" ? ANTHROPIC : OPENAI) {
    const found = rule(sent);
    if (found) return typeof found === "string" ? { message: found } : found;
  }
  return undefined;
}
