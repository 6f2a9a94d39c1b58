import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ts from "typescript";
import { expect, it } from "vitest";
import { root } from "../support/project.js";

/** The layers as docs/architecture.md lists them, lowest first: each folder may import those before it. */
const page = readFileSync(join(root, "docs/architecture.md"), "utf8");
const layers = Array.from(page.matchAll(/^\| `(?:runtime\/)?([\w-]+)\/` \|/gm), ([, folder]) => folder);

const files = ["runtime", "templates", "generator"].flatMap((top) =>
  readdirSync(join(root, top), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => join(root, top, name)),
);

function folderOf(file) {
  const [top, folder] = relative(root, file).split(sep);
  if (top !== "runtime") return top;
  return /^index\.[jt]s$/.test(folder) ? "entries" : folder;
}

/** What a file imports when it runs: types are gone by then. */
function importsOf(file) {
  const compilerOptions = { module: "esnext", target: "esnext", verbatimModuleSyntax: true, removeComments: true };
  const { outputText } = file.endsWith(".d.ts")
    ? { outputText: "" }
    : ts.transpileModule(readFileSync(file, "utf8"), { compilerOptions });
  return ts.preProcessFile(outputText).importedFiles.map(({ fileName }) => fileName);
}

it("the manual lists every folder", () => {
  expect(layers.toSorted()).toEqual([...new Set(files.map(folderOf))].sort());
});

it("imports run one way", () => {
  const upward = files.flatMap((file) =>
    importsOf(file)
      .filter((path) => path.startsWith("."))
      .filter((path) => layers.indexOf(folderOf(join(dirname(file), path))) > layers.indexOf(folderOf(file)))
      .map((path) => `${relative(root, file)} imports ${path}`),
  );
  expect(upward).toEqual([]);
});

it("the runtime takes not even a type from the generator or the templates", () => {
  const runtime = files.filter((file) => relative(root, file).startsWith("runtime"));
  expect(runtime.filter((file) => /\.\.\/(generator|templates)\//.test(readFileSync(file, "utf8")))).toEqual([]);
});

it("every public name has a doc comment", { timeout: 180_000 }, () => {
  const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const entries = Object.values(exports).flatMap(({ types }) => (types ? join(root, types) : []));
  const program = ts.createProgram(entries, {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
    types: [],
  });
  const checker = program.getTypeChecker();
  const symbols = entries.flatMap((entry) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))),
  );
  const resolved = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  expect(symbols.length).toBeGreaterThan(100);
  expect(
    symbols.filter((symbol) => resolved(symbol).getDocumentationComment(checker).length === 0).map(({ name }) => name),
  ).toEqual([]);
});
