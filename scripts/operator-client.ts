// Prints the client of the operator's API from its OpenAPI document: `npx tsx scripts/operator-client.ts`.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { printClient } from "../generator/print.js";
import { asObject, jsonForm } from "../runtime/core/json.js";
import { readOpenApi } from "../runtime/protocols/openapi/read.js";
import { operatorDocument } from "../runtime/server/operator/api/document.js";

export const CLIENT_FILE = fileURLToPath(new URL("../runtime/server/operator/generated/operator.ts", import.meta.url));

/** The text that `CLIENT_FILE` must have. */
export function printOperatorClient(): Promise<string> {
  const document = asObject(jsonForm(operatorDocument("http://127.0.0.1:8080/operator/api")));
  const { contract, warnings } = readOpenApi(document, undefined, "operator");
  if (warnings.length > 0) throw new Error(warnings.join("\n"));
  return printClient(contract);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  mkdirSync(dirname(CLIENT_FILE), { recursive: true });
  writeFileSync(CLIENT_FILE, await printOperatorClient());
}
