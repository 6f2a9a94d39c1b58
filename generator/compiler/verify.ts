import { resolve } from "node:path";
import { oneLine } from "../../runtime/core/text.js";
import { createProgram, placeOf, resolveAsBundler, type SourceText, ts } from "./project.js";

/** Type-checks generated modules under the strictest flags that users set, and gives one line for each error. */
export async function verify(files: readonly SourceText[]): Promise<string[]> {
  const modules = files.filter(({ path }) => path.endsWith(".ts"));
  const program = createProgram(
    modules.map(({ path, text }) => ({ path: resolve(path), text })),
    resolveAsBundler,
    {
      exactOptionalPropertyTypes: true,
      noUncheckedIndexedAccess: true,
      noUnusedLocals: true,
      verbatimModuleSyntax: true,
    },
  );
  return modules.flatMap(({ path }) => {
    const file = program.getSourceFile(resolve(path));
    if (!file) return `${path}  The compiler did not load it.`;
    const syntax = program.getSyntacticDiagnostics(file);
    return (syntax.length > 0 ? syntax : program.getSemanticDiagnostics(file)).map(
      ({ start = 0, code, messageText }) => {
        return `${path}:${placeOf(file, start).line}  TS${code}: ${oneLine(ts.flattenDiagnosticMessageText(messageText, " "))}`;
      },
    );
  });
}
