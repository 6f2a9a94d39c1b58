import { toBase64 } from "#platform";
import { ConfigError, ConnectionError, HttpError, ToolnexusError } from "../../core/errors.js";
import { asList, asObject, asText, defined, isObject, type JsonObject, mapScalars } from "../../core/json.js";
import { forStringify } from "../../core/plain-json.js";
import type { Scope } from "../../core/scope.js";
import { isSecretName, Secrets } from "../../core/secrets.js";
import { oneLine, wellFormed, wellFormedScalar } from "../../core/text.js";
import type { Usage } from "../../core/usage.js";
import { retryAfter } from "../../http/body.js";
import type { HttpResponse } from "../../http/transport.js";
import { portableSchema } from "../../tools/declare.js";
import {
  argumentsOf,
  type Model,
  type ModelReply,
  type OnDelta,
  type OnLostUsage,
  perToolSet,
  toolCall,
} from "../model.js";
import { cutShort, type ModelError, reportedError, withWords } from "../model-errors.js";
import type { SdkLanguageModel } from "../options.js";
import { usageOf } from "../usage.js";
import { ANTHROPIC_FILES } from "./anthropic.js";
import { contentOf, filesAfter, type PartForms, textOf } from "./files.js";
import { cleanStops, stopIn, textOrEmpty } from "./format.js";
import { type Encoder, historyEncoder, type ItemForms, replaceText, turnItems } from "./history.js";
import { wholeTurn } from "./whole-turn.js";

const STOPS = new Map<string, ModelReply["stop"]>([
  ...cleanStops("stop", "tool-calls"),
  ["length", "maxOutputTokens"],
  ["content-filter", "contentFilter"],
]);

const items: ItemForms = {
  textType: "text",
  text: (text) => ({ type: "text", text: wellFormed(text) }),
  isCall: (part) => part.type === "tool-call" && !part.providerExecuted,
  call: (call) => ({ type: "tool-call", toolCallId: call.id, toolName: call.name, input: argumentsOf(call) ?? {} }),
};

function encoder(version: string): Encoder {
  const parts: PartForms = {
    // The strictest that are known, since the provider is not.
    limits: ANTHROPIC_FILES,
    text: items.text,
    file({ name, mediaType, url, base64 }) {
      const tagged = base64 ? { type: "data", data: base64 } : { type: "url", url: new URL(url) };
      return { type: "file", filename: name, mediaType, data: version === "v4" ? tagged : (base64 ?? new URL(url)) };
    },
  };
  // Most providers refuse other kinds, and a refused result would spoil the conversation for good.
  const resultParts: PartForms = { ...parts, file: (file) => (file.kind === "other" ? undefined : parts.file(file)) };
  return {
    callId: /^[\w.:-]{1,40}$/,
    user(message) {
      const content = contentOf(message, parts);
      return [{ role: "user", content: typeof content === "string" ? [parts.text(content)] : content }];
    },
    assistant: (message, native) => [
      { role: "assistant", content: forStringify(mapScalars(turnItems(message, native, items), wellFormedScalar)) },
    ],
    results(results) {
      const content = results.map((result) => ({
        type: "tool-result",
        toolCallId: result.toolCallId,
        toolName: result.name,
        output: { type: result.isError ? "error-text" : "text", value: wellFormed(textOf(result)) },
      }));
      return [{ role: "tool", content }, ...filesAfter(results, resultParts)];
    },
  };
}

/** A generated part as the prompt part that replays it. Signatures travel in the provider's metadata. */
function replayed({ providerMetadata, ...given }: JsonObject): JsonObject[] {
  const part = providerMetadata ? { ...given, providerOptions: providerMetadata } : given;
  const asJson = (data: unknown) => (data instanceof Uint8Array ? toBase64(data) : data);
  switch (given.type) {
    case "text":
      return given.text || providerMetadata ? [part] : [];
    case "reasoning":
    case "custom":
      return [part];
    case "tool-call":
      return [{ ...part, input: argumentsOf(toolCall("", "", given.input)) ?? {} }];
    case "tool-result":
      return [
        { ...part, result: undefined, output: { type: given.isError ? "error-json" : "json", value: given.result } },
      ];
    case "file":
    case "reasoning-file": {
      const data = asJson(given.data);
      if (!isObject(data)) return [{ ...part, data }];
      return data.type === "data" ? [{ ...part, data: { ...data, data: asJson(data.data) } }] : [];
    }
    default:
      return [];
  }
}

function readUsage(usage: JsonObject): Usage {
  // Version 2 gives totals where later ones give an object of details.
  const input = isObject(usage.inputTokens) ? usage.inputTokens : { total: usage.inputTokens };
  const output = isObject(usage.outputTokens) ? usage.outputTokens : { total: usage.outputTokens };
  return usageOf(
    input.total,
    output.total,
    input.cacheRead ?? usage.cachedInputTokens,
    input.cacheWrite,
    output.reasoning ?? usage.reasoningTokens,
  );
}

function decode(result: JsonObject, onLost: OnLostUsage): ModelReply {
  const content = asList(result.content).map(asObject);
  const reason = asObject(result.finishReason).unified ?? result.finishReason;
  const usage = readUsage(asObject(result.usage));
  if (reason === "error" || reason === "interrupted") {
    onLost(usage);
    throw reportedError(asObject(result.finishReason).raw);
  }
  const native = content.flatMap(replayed);
  return {
    text: content.map((part) => (part.type === "text" ? textOrEmpty(part.text) : "")).join(""),
    calls: content.filter(items.isCall).map((part) => toolCall(part.toolCallId, part.toolName, part.input)),
    native: native.length > 0 ? native : undefined,
    usage,
    model: asText(asObject(result.response).modelId),
    stop: stopIn(STOPS, reason),
  };
}

/** Puts a stream's parts together into what `doGenerate` would have given. */
async function assemble(stream: AsyncIterable<JsonObject>, scope: Scope, onDelta: OnDelta): Promise<JsonObject> {
  const content: JsonObject[] = [];
  const open = new Map<string, JsonObject>();
  let response: JsonObject | undefined;
  for await (const part of stream) {
    scope.check();
    scope.touch();
    const [, kind, step] = /^(text|reasoning)-(start|delta|end)$/.exec(textOrEmpty(part.type)) ?? [];
    if (kind === "text" || kind === "reasoning") {
      let block = step === "start" ? undefined : open.get(`${kind} ${part.id}`);
      if (!block) {
        block = { type: kind, text: "" };
        content.push(block);
        open.set(`${kind} ${part.id}`, block);
      }
      block.text += textOrEmpty(part.delta);
      block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
      onDelta(kind, textOrEmpty(part.delta));
    } else if (part.type === "error") throw part.error;
    else if (part.type === "response-metadata") response = part;
    else if (part.type === "finish") {
      // Providers add this part themselves when the connection ends, with no reason where none had come.
      const { unified = part.finishReason, raw } = asObject(part.finishReason);
      if (unified === "unknown" || (unified === "other" && isObject(part.finishReason) && !raw)) break;
      return { ...part, content, response };
    } else if (!textOrEmpty(part.type).startsWith("tool-input-")) content.push(part);
  }
  throw cutShort();
}

/** The SDK's errors hold the whole request, and a refusal may quote a key that is not known here, so neither is kept. */
function toModelError(error: unknown): ModelError {
  if (error instanceof ToolnexusError) return error;
  const { statusCode: status, responseHeaders, isRetryable, message, responseBody } = asObject(error);
  const refused = status === 401 || status === 403;
  const said = refused ? "Check the credentials." : oneLine(textOrEmpty(message));
  if (typeof status === "number" && status >= 400) {
    const own: ModelError = new HttpError(
      refused ? "unauthorized" : "http",
      `The model's provider answered HTTP ${status}: ${said}`,
      { outcome: "answered", status, retryAfter: retryAfter({ headers: asObject(responseHeaders) } as HttpResponse) },
    );
    if (isRetryable === false) own.shouldRetry = false;
    return withWords(own, said, textOrEmpty(responseBody));
  }
  if (!isRetryable) return reportedError(error);
  return new ConnectionError("connection-lost", `The call to the model's provider failed: ${said}`, {
    outcome: "unknown",
  });
}

/** An SDK model does not show its key, but providers read theirs from the environment. */
function environmentSecrets(): Secrets {
  const secrets = new Secrets();
  for (const [name, value] of Object.entries(globalThis.process?.env ?? {})) {
    if (value && isSecretName(name)) secrets.add(value, `\${${name}}`);
  }
  return secrets;
}

/** Provider options that switch on Anthropic's prompt cache, unless the user's say otherwise. */
function withCaching(given: unknown): JsonObject {
  const options = asObject(given);
  return { ...options, anthropic: { cacheControl: { type: "ephemeral" }, ...asObject(options.anthropic) } };
}

/** A language model of the Vercel AI SDK, in any of the specification's versions 2 to 4. */
export function sdkModel(model: SdkLanguageModel): Model {
  const version = model.specificationVersion;
  if (!/^v[234]$/.test(version) || typeof model.doGenerate !== "function") {
    const wanted = "a model's name, or an AI SDK language model of specification v2, v3 or v4 (AI SDK 5 to 7)";
    throw new ConfigError("usage", `"model" must be ${wanted}.`);
  }
  const origin = `${model.provider} ${model.modelId}`;
  const history = historyEncoder<unknown[]>(encoder(version), origin, [], (before, items) => before.concat(items));
  const declare = perToolSet((toolkit) =>
    toolkit.tools().map(({ name, description, inputSchema }) => ({
      type: "function",
      name,
      description: wellFormed(description),
      inputSchema: portableSchema(inputSchema),
      strict: false,
    })),
  );
  return {
    name: model.modelId,
    provider: model.provider,
    origin,
    withText: (native, text) => replaceText(native, text, items),
    call: wholeTurn(
      () => origin,
      async ({ system, messages, first, toolkit, maxOutputTokens, params, stream }, scope, onDelta, onLost) => {
        const tools = [...(toolkit ? declare(toolkit) : []), ...asList(params.tools)];
        // No `responseFormat`: providers turn it into strict modes that refuse ordinary schemas, or tools beside them.
        const options = defined({
          maxOutputTokens,
          ...params,
          ...(model.provider.startsWith("anthropic") && { providerOptions: withCaching(params.providerOptions) }),
          prompt: [
            ...(system ? [{ role: "system", content: wellFormed(system) }] : []),
            ...history({ messages, first }),
          ],
          tools: tools.length > 0 ? tools : undefined,
          abortSignal: scope.signal,
        }) as never;
        try {
          if (!stream) return decode(asObject(await scope.race(model.doGenerate(options))), onLost);
          const started = (await scope.race(model.doStream(options))) as { stream: AsyncIterable<JsonObject> };
          return decode(await scope.race(assemble(started.stream, scope, onDelta)), onLost);
        } catch (error) {
          throw scope.reason ?? environmentSecrets().redactError(toModelError(error));
        }
      },
    ),
  };
}
