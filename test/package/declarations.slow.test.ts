import { cpSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { beforeAll, expect, it } from "vitest";
import { linkPackages, root, STRICT, tempDir, tsc, writeFiles } from "../support/project.js";
import { manifest } from "./support.js";

const INTERNAL = ["scope", "served", "reach", "hold", "what", "secrets"];

const typed = Object.entries(manifest.exports).filter(([, { types }]) => types);
let checker;
let symbols;
let libraryFiles;

beforeAll(() => {
  const entries = typed.map(([, { types }]) => join(root, types.default));
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, types: [] };
  const program = ts.createProgram(entries, options);
  libraryFiles = program.getSourceFiles().flatMap(({ fileName }) => fileName.match(/dist\/types\/bundled.*/) ?? []);
  checker = program.getTypeChecker();
  symbols = entries
    .flatMap((entry) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))))
    .map((symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol));
});

it("every public name has a doc comment", () => {
  expect(symbols.length).toBeGreaterThan(100);
  expect(
    symbols.filter((symbol) => symbol.getDocumentationComment(checker).length === 0).map(({ name }) => name),
  ).toEqual([]);
});

/** Every type of ours that the public names lead to through members, parameters and results, with the way there. */
function reachedTypes() {
  const reached = new Map();
  const add = (type, path) => reached.has(type) || reached.set(type, path);
  for (const symbol of symbols) {
    if (symbol.flags & ts.SymbolFlags.Type) add(checker.getDeclaredTypeOfSymbol(symbol), symbol.name);
    if (symbol.flags & ts.SymbolFlags.Value) add(checker.getTypeOfSymbol(symbol), symbol.name);
  }
  for (const [type, path] of reached) {
    // A generic type can lead to new ones without end.
    if (path.split(".").length > 5) continue;
    const parts = type.types ?? (type.objectFlags & ts.ObjectFlags.Reference ? checker.getTypeArguments(type) : []);
    for (const part of parts) add(part, path);
    for (const member of ownMembers(type)) add(checker.getTypeOfSymbol(member), `${path}.${member.name}`);
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      for (const parameter of signature.parameters)
        add(checker.getTypeOfSymbol(parameter), `${path}.${parameter.name}`);
      add(signature.getReturnType(), `${path}.result`);
    }
  }
  return reached;
}

function ownMembers(type) {
  const isOurs = (declaration) => /dist\/types\/(?!bundled)/.test(declaration.getSourceFile().fileName);
  return type.getProperties().filter(({ declarations }) => declarations?.some(isOurs));
}

it("no public type has an internal option", () => {
  const members = [...reachedTypes()].flatMap(([type, path]) => ownMembers(type).map(({ name }) => ({ name, path })));
  expect(members).toContainEqual({ name: "timeout", path: "CallOptions" });
  expect(members.filter(({ name }) => INTERNAL.includes(name)).map(({ name, path }) => `${path}.${name}`)).toEqual([]);
});

it("no public type leads to the MCP SDK's", () => {
  expect(libraryFiles.filter((name) => name.includes("/zod/")).length).toBeGreaterThan(0);
  expect(libraryFiles.filter((name) => name.includes("@modelcontextprotocol"))).toEqual([]);
});

it.each([5, 7])("TypeScript %i accepts the declarations, with only the dependencies installed", async (version) => {
  const cwd = tempDir();
  writeFiles(cwd, {
    "package.json": { type: "module" },
    "main.ts": typed.map(([path]) => `import "${path.replace(".", manifest.name)}";`).join("\n"),
    "tsconfig.json": { compilerOptions: { ...STRICT, types: [], skipLibCheck: false } },
    "node_modules/toolnexus-gen/package.json": manifest,
  });
  cpSync(join(root, "dist/types"), join(cwd, "node_modules/toolnexus-gen/dist/types"), { recursive: true });
  linkPackages(cwd, ["@types", ...Object.keys(manifest.dependencies)]);
  expect(await tsc(version, [], { cwd })).toMatchObject({ code: 0, stdout: "" });
});
