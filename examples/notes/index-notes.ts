import type { FilesClient, MemoryClient } from "./generated/index.js";

/** Puts each note into the knowledge graph, with its title as the name and its list as the facts. Gives the new names. */
export async function indexNotes(files: FilesClient, memory: MemoryClient): Promise<string[]> {
  const found = await files.searchFiles({ path: ".", pattern: "**/*.md" });
  const paths = found.data.content.split("\n").filter((line) => line.endsWith(".md"));

  const entities = await Promise.all(
    paths.sort().map(async (path) => {
      const { content } = (await files.readTextFile({ path })).data;
      const name = content.match(/(?<=^# ).+/m)?.[0] ?? path;
      return { name, entityType: "note", observations: content.match(/(?<=^- ).+/gm) ?? [] };
    }),
  );

  const created = await memory.createEntities({ entities });
  return created.data.entities.map(({ name }) => name);
}
