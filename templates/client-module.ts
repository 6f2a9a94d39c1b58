import type { Contract, Operation } from "../runtime/client/contract.js";
import type { HttpStream } from "../runtime/client/http-binding.js";
import type { SecurityScheme } from "../runtime/http/security.js";
import { type OperationTypes, printDeclaration, type TypePlan } from "../runtime/schema/typescript/plan.js";
import { type Doc, docComment, propertyKey, safeJson, templateLiteral } from "../runtime/schema/typescript/text.js";
import { header } from "./header.js";
import { mcpMembers } from "./mcp-members.js";
import { clientNames, RUNTIME } from "./names.js";
import { slimContract } from "./slim-contract.js";

/** For each protocol, the runtime's types that a client extends and that its methods have. */
const RUNTIME_TYPES: Record<Contract["protocol"], { client: string; method: string }> = {
  a2a: { client: "AgentClient", method: "TaskMethod" },
  mcp: { client: "Client", method: "Method" },
  http: { client: "Client", method: "HttpMethod" },
};

const HINTS = Object.entries({
  readOnlyHint: "read-only",
  destructiveHint: "destructive",
  idempotentHint: "idempotent",
});

/** The doc comment of an operation's method. */
export function methodDoc(operation: Operation): Doc {
  const { name, method, title, description, examples = [], deprecated, annotations, http } = operation;
  const hints = annotations ? HINTS.flatMap(([hint, word]) => (annotations[hint] === true ? word : [])) : [];
  const called = http ? `${http.method} ${http.path}` : name;
  const tags: NonNullable<Doc["tags"]> = examples.map((example) => ["example", safeJson(example)]);
  if (deprecated) tags.push(["deprecated"]);
  const facts = [called !== method && `Calls \`${called}\`.`, hints.length > 0 && `Marked ${hints.join(", ")}.`];
  const about = http && title !== description ? [title, description] : [description ?? title];
  return { paragraphs: [...about, facts.filter(Boolean).join(" ")], tags };
}

/** The type of the inputs that ask for an operation's stream. */
function asksType({ flag, byDefault }: HttpStream): string {
  const mark = byDefault ? "?" : "";
  return flag?.reduceRight((type, key) => `{ ${propertyKey(key)}${mark}: ${type} }`, "true") ?? "never";
}

function methodType(
  method: string,
  { operation, input, output, item, errors, optional }: OperationTypes<Operation>,
): string {
  const types = [`${input.name}${optional ? " | undefined" : ""}`, output.name];
  const stream = operation.http?.stream;
  if (errors ?? item) types.push(errors?.name ?? "unknown");
  if (item && stream) types.push(item.name, asksType(stream));
  return `${RUNTIME}.${item ? "StreamMethod" : method}<${types.join(", ")}>`;
}

function clientInterface(contract: Contract, { operations }: TypePlan<Operation>): string {
  const { client: base, method } = RUNTIME_TYPES[contract.protocol];
  const members = operations.map((types) => {
    const { operation } = types;
    const type = methodType(method, types);
    return `${docComment(methodDoc(operation), "  ")}  ${propertyKey(operation.method)}: ${type};\n`;
  });
  members.push(...mcpMembers(contract));
  const doc = docComment({ paragraphs: [...new Set([contract.title, contract.description])] });
  const body = members.length > 0 ? `{\n${members.join("")}}` : "{}";
  return `${doc}export interface ${clientNames(contract.name).client} extends ${RUNTIME}.${base} ${body}\n`;
}

function credential(scheme: SecurityScheme): [type: string, about: string] {
  if (scheme.type === "apiKey") return ["string", `An API key, sent in the ${scheme.in} as \`${scheme.name}\`.`];
  if (scheme.type === "basic") return [`${RUNTIME}.BasicCredential`, "A user name and password."];
  if (scheme.type === "bearer") return ["string", "A bearer token."];
  return [
    `string | ${RUNTIME}.Auth`,
    "An OAuth access token, or a function that gives one, such as `clientCredentials()`.",
  ];
}

/** The options that say where a peer is, if its contract does not: one of them is then required. */
export function addressOptions({ protocol, source, a2a, mcp, http }: Contract): string[] {
  // The URL of a saved tool list is not that of its server.
  const url = protocol === "mcp" && !mcp ? undefined : source?.url;
  if (source?.deployment ?? url ?? source?.command ?? a2a?.endpoints[0] ?? http?.baseUrl) return [];
  return protocol === "mcp" ? ["url", "command"] : ["url"];
}

function optionTypes(contract: Contract): string[] {
  const { options, credentials, factory } = clientNames(contract.name);
  const schemes = Object.entries(contract.security ?? {}).map(([name, scheme]) => {
    const [type, about] = credential(scheme);
    return `${docComment({ paragraphs: [about] }, "  ")}  ${propertyKey(name)}?: ${type} | undefined;\n`;
  });
  const address = addressOptions(contract).map((key) =>
    key === "url" ? "{ url: string | undefined }" : "{ command: string | readonly string[] }",
  );
  const type = [`${RUNTIME}.ClientOptions<${schemes.length > 0 ? credentials : "never"}>`];
  if (address.length > 0) type.push(address.length > 1 ? `(${address.join(" | ")})` : address.join(""));
  const declared = `/** The options of \`${factory}\`. */\nexport type ${options} = ${type.join(" & ")};\n`;
  if (schemes.length === 0) return [declared];
  return [
    `/** A credential for each security scheme. */\nexport type ${credentials} = {\n${schemes.join("")}};\n`,
    declared,
  ];
}

/**
 * The contract as JSON text, one operation to a line. As an object literal it would cost the compiler more than all
 * the types do, and a key named `__proto__` would be lost.
 */
export function contractValue({ operations, $defs, ...head }: Contract): string {
  const list = (lines: string[], indent: string) =>
    `${lines.map((line) => `\n${indent}  ${line}`).join(",")}\n${indent}`;
  const entries = (object: object) =>
    Object.entries(object).map(([key, value]) => `${safeJson(key)}: ${safeJson(value)}`);
  const lines = operations.map((operation) => safeJson(operation));
  const fields = [...entries(head), `"operations": [${list(lines, "  ")}]`];
  if ($defs) fields.push(`"$defs": {${list(entries($defs), "  ")}}`);
  return `/* @__PURE__ */ JSON.parse(${templateLiteral(`{${list(fields, "")}}`)})`;
}

/** The contract that a client is made from under `--slim`. A bundler then drops the whole one, unless it is imported. */
function slimDeclaration(whole: Contract, client: string): string {
  const { contract, depth } = slimContract(whole);
  const checked = depth === undefined ? "in full" : `through ${depth} references`;
  return (
    `/** What the client needs of \`contract\`. Replies are checked ${checked}. */\n` +
    `const slimContract: ${RUNTIME}.Contract<${client}> = ${contractValue(contract)};\n`
  );
}

/** `<name>.ts`: the factory, the client's type, the types of its operations, and the contract. */
export function clientModule(contract: Contract, types: TypePlan<Operation>): string {
  const declarations = [
    ...types.operations.flatMap(({ input, output, item, errors }) => [input, output, item, errors]),
    types.webhooks,
    ...types.definitions,
  ].filter((declaration) => declaration !== undefined);
  const { factory, client, options } = clientNames(contract.name);
  const parameter = `options${addressOptions(contract).length > 0 ? "" : "?"}: ${options}`;
  const bound = contract.slim ? "slimContract" : "contract";
  return [
    `${header(`${contract.name}.contract.json`)}import * as ${RUNTIME} from "toolnexus-gen/client/${contract.protocol}";\n`,
    `/** Makes a client of ${contract.name}. It does no I/O until the first call. */\n` +
      `export function ${factory}(${parameter}): ${client} {\n  return ${RUNTIME}.bind(${bound}, options);\n}\n`,
    clientInterface(contract, types),
    ...optionTypes(contract),
    ...declarations.map(printDeclaration),
    ...(contract.slim ? [slimDeclaration(contract, client)] : []),
    `/** What the client is made from. \`mock(contract, handlers)\` makes a fake of it. */\n` +
      `export const contract: ${RUNTIME}.Contract<${client}> = ${contractValue(contract)};\n`,
  ].join("\n");
}
