// The prompts and resources of a mock MCP server.

import { toBase64 } from "#platform";
import type { Call, CallResult } from "../client/connection.js";
import type { Operation } from "../client/contract.js";
import { OperationError, ProtocolError } from "../core/errors.js";
import { asList, asObject, asTexts, defined, type JsonObject, stringifyJson } from "../core/json.js";
import { oneLine } from "../core/text.js";
import { toReply } from "../protocols/mcp/content.js";
import { isList } from "../protocols/mcp/pages.js";
import { expandUri, matchUri } from "../protocols/mcp/uri-template.js";
import { type Answer, type Responder, scriptedError } from "./responder.js";

const INVALID_PARAMS = -32602;

/** The error that a server answers params with which name nothing of its own. */
function invalid(message: string): ProtocolError {
  const metadata = { rpcMessage: message, rpcCode: INVALID_PARAMS };
  const reply = { data: undefined, mismatches: [], text: message, files: [], raw: undefined, metadata };
  return new ProtocolError("rpc", message, { outcome: "answered", rpcCode: INVALID_PARAMS, reply });
}

/** A server repeats its data as text, for clients that read nothing else. */
export function textOf({ text, data }: Answer): string {
  return text || (data === undefined ? "" : stringifyJson(data));
}

function promptResult(answer: Answer): JsonObject {
  if (Array.isArray(asObject(answer.data).messages)) return asObject(answer.data);
  return { messages: [{ role: "user", content: { type: "text", text: textOf(answer) } }] };
}

function resourceResult(answer: Answer, uri: string, mimeType: string | undefined): JsonObject {
  const blobs = answer.files.map(({ bytes = new Uint8Array(), mediaType = mimeType }) =>
    defined({ uri, mimeType: mediaType, blob: toBase64(bytes) }),
  );
  const text = textOf(answer);
  return { contents: text === "" && blobs.length > 0 ? blobs : [defined({ uri, mimeType, text }), ...blobs] };
}

/** Answers the requests to a mock that are no tool calls. */
export class MockLibrary {
  readonly #responder: Responder;

  constructor(responder: Responder) {
    this.#responder = responder;
  }

  async call(call: Call, operation: Operation, method: string): Promise<CallResult> {
    const params = asObject(call.input);
    const done = (result: JsonObject) => ({ reply: toReply(method, result, {}) });
    if (isList(method)) return done(this.#lists());
    if (call.subscriber) {
      this.#responder.follow(String(params.uri), call.subscriber);
      return done({});
    }
    const [target, input] = this.#target(operation, method, params);
    call.sent = true;
    const { scope, resume } = call;
    const resumed = resume && { answer: resume.answer, state: resume.state };
    const answer = await scope.race(this.#responder.answer(target, input, { scope, resumed }));
    if (answer.pause) return { ...done({}), pause: answer.pause };
    if (answer.failed) {
      const failure = new OperationError("failed", `${target.name} failed: ${oneLine(answer.text)}`, {
        outcome: "answered",
      });
      throw scriptedError(failure, answer.thrown);
    }
    if (method === "prompts/get") return done(promptResult(answer));
    if (method === "completion/complete") return done({ completion: { values: asTexts(answer.data) } });
    const template = operation.mcp?.uriTemplate;
    const uri = template === undefined ? String(params.uri) : expandUri(template, params);
    return done(resourceResult(answer, uri, target.mcp?.mimeType));
  }

  /** The operation whose handler answers, and its checked input. */
  #target(operation: Operation, method: string, params: JsonObject): [Operation, unknown] {
    const responder = this.#responder;
    const { prompts = [], resourceTemplates = [] } = responder.contract;
    if (method === "completion/complete") {
      const { ref, argument, context } = params;
      const { name, uri = name } = asObject(ref);
      const input = {
        ref: uri,
        argument: asObject(argument).name,
        value: asObject(argument).value,
        ...asObject(context),
      };
      return [{ name: "$complete", method: "$complete" }, input];
    }
    if (operation.input) return [operation, responder.accept(operation, params)];
    // A client of a served mock names a prompt, or gives a URI.
    if (method === "prompts/get") {
      const prompt = prompts.find(({ name }) => name === operation.name);
      if (prompt) return [prompt, responder.accept(prompt, params)];
      throw invalid(`Unknown prompt: ${oneLine(operation.name)}.`);
    }
    const uri = String(params.uri);
    if (responder.resourceUris.includes(uri)) return [{ name: uri, method: uri, mcp: { method } }, {}];
    for (const template of resourceTemplates) {
      const variables = matchUri(template.mcp?.uriTemplate ?? "", uri);
      if (variables) return [template, variables];
    }
    throw invalid(`Resource not found: ${oneLine(uri)}.`);
  }

  /** Every list at once. A reader takes the one that it asked for. */
  #lists(): JsonObject {
    const { contract, resourceUris } = this.#responder;
    const { prompts = [], resourceTemplates = [] } = contract;
    const argumentsOf = ({ properties, required }: JsonObject) =>
      Object.entries(asObject(properties)).map(([name, schema]) =>
        defined({ name, description: asObject(schema).description, required: asList(required).includes(name) }),
      );
    return {
      resources: resourceUris.map((uri) => ({ uri, name: uri })),
      prompts: prompts.map(({ name, title, description, input }) =>
        defined({ name, title, description, arguments: argumentsOf(asObject(input)) }),
      ),
      resourceTemplates: resourceTemplates.map(({ name, title, description, mcp }) =>
        defined({ name, title, description, uriTemplate: mcp?.uriTemplate, mimeType: mcp?.mimeType }),
      ),
    };
  }
}
