import { checkFor } from "../../client/call-schema.js";
import type { Contract, Operation } from "../../client/contract.js";
import { bodiesOf, type HttpBody } from "../../client/http-binding.js";
import { ValidationError } from "../../core/errors.js";
import { asList, asObject, isObject, type JsonSchema, jsonForm } from "../../core/json.js";
import { oneLine } from "../../core/text.js";
import { essence, headerSafe, isInRange, isJsonPatch, mediaKind, typeByName } from "../../http/media.js";
import { keysOf, partsOf } from "../../schema/parts.js";
import type { ReplyCheck } from "../../schema/reply-check.js";
import { holdsFile, isEncodedFile, isFile, toUpload } from "./files.js";

const checks = new WeakMap<HttpBody, ReplyCheck>();

/** The one of an operation's bodies that has this media type, or else a range that covers it. */
export function bodyOfType(bodies: HttpBody[], type: string): HttpBody | undefined {
  return (
    bodies.find(({ mediaType }) => mediaType === type) ??
    bodies.find(({ mediaType }) => essence(mediaType) === essence(type)) ??
    bodies.find(({ mediaType }) => isInRange(type, mediaType))
  );
}

/** The schema that an input's `body` has when it is sent as `body`. */
export function bodySchema({ input }: Operation, { branch }: HttpBody): JsonSchema {
  const whole = asObject(asObject(asObject(input).properties).body);
  return branch === undefined ? whole : ((asList(whole.anyOf)[branch] ?? true) as JsonSchema);
}

/** Whether a value can be written in a body's media type at all. */
function canCarry({ mediaType, file }: HttpBody, value: unknown): boolean {
  const kind = mediaKind(mediaType);
  if (file) return false;
  if (isJsonPatch(mediaType)) return Array.isArray(value);
  if (kind === "text") return typeof value === "string";
  return kind === "json" || isObject(value);
}

function bodyForFiles(bodies: HttpBody[], value: unknown): HttpBody | undefined {
  const whole = bodies.filter(({ file }) => file);
  if (whole.length > 0 && (isFile(value) || isEncodedFile(value))) {
    const { name, mediaType = typeByName(name) ?? "" } = toUpload(value) ?? {};
    return bodyOfType(whole, mediaType) ?? whole[0];
  }
  if (isFile(value)) return bodies.find(({ mediaType }) => mediaKind(mediaType) === "text");
  const isEncoded = (name: string) => [asObject(value)[name]].flat().some(isEncodedFile);
  return bodies.find(
    ({ mediaType, files = [] }) => mediaKind(mediaType) === "multipart" && (holdsFile(value) || files.some(isEncoded)),
  );
}

/** The first of `bodies` whose schema the value fits, preferring one that also declares all of its keys. */
function bodyBySchema({ $defs }: Contract, operation: Operation, bodies: HttpBody[], value: unknown) {
  const json = jsonForm(value);
  const fitting = bodies.filter((body) => {
    const check = checks.get(body) ?? checkFor(bodySchema(operation, body), false, $defs);
    checks.set(body, check);
    return check(json).mismatches.length === 0;
  });
  const declaresAll = (body: HttpBody) => {
    const parts = partsOf([bodySchema(operation, body)], { $defs });
    const declared = new Set(keysOf(parts));
    return declared.size === 0 || Object.keys(asObject(json)).every((key) => declared.has(key));
  };
  return fitting.find(declaresAll) ?? fitting[0];
}

/** How a value is sent: as `contentType` says, or else in the first of the operation's media types that suits it. */
export function chooseBody(contract: Contract, operation: Operation, value: unknown, contentType: unknown): HttpBody {
  const bodies = bodiesOf(operation.http);
  if (contentType !== undefined) {
    const type = String(contentType);
    const named = headerSafe(type) === type ? bodyOfType(bodies, type) : undefined;
    if (named) return { ...named, mediaType: type };
    const offered = oneLine(bodies.map(({ mediaType }) => mediaType).join(", ")) || "no body";
    throw new ValidationError("invalid-input", `"contentType" is "${oneLine(type, 80)}", but it takes ${offered}.`);
  }
  const usual = bodies[0] as HttpBody;
  if (bodies.length === 1) return usual;
  const forFiles = bodyForFiles(bodies, value);
  if (forFiles || holdsFile(value)) return forFiles ?? usual;
  const able = bodies.filter((body) => canCarry(body, value));
  const differ = able.some(({ branch }) => branch !== able[0]?.branch);
  return (differ ? bodyBySchema(contract, operation, able, value) : undefined) ?? able[0] ?? usual;
}
