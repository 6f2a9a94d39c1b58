// The loop's readers of text that a model, a provider or a crash wrote. Providers' replies are in faults.test.ts.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HttpError } from "../../../runtime/core/errors.js";
import { cleared } from "../../../runtime/loop/context/handles.js";
import { readResult } from "../../../runtime/loop/context/read-result.js";
import { refusalOf } from "../../../runtime/loop/context/refusal.js";
import { FileConversationStore } from "../../../runtime/loop/conversations/file.js";
import { chat } from "../../../runtime/loop/providers/chat.js";
import { runs, textOf } from "../../support/fuzz.js";
import { tempDir } from "../../support/project.js";
import { handleIn } from "./context/support.js";

const UNITS = [..."aB .*\\[(\n", "😀", "é"];

function reader(content) {
  const message = { role: "tool", toolCallId: "c", name: "get", content, isError: false };
  const handle = handleIn(cleared(message, 0, "read_result"));
  return (args) => readResult([message], { handle, ...args }, 400);
}

test("the pages of a result add up to it, with no character cut in half", () => {
  const property = fc.property(textOf(UNITS, 200), fc.integer({ min: 1, max: 300 }), (content, length) => {
    const read = reader(content);
    const pages = [];
    for (let offset = 0; !Number.isNaN(offset); ) {
      const [page, next] = read({ offset, length }).output.split(/\n\[Characters .* offset (\d+)\.\]$/);
      pages.push(page);
      offset = Number(next);
    }
    expect([pages.join(""), pages.every((page) => !/\p{Surrogate}/u.test(page))]).toEqual([content, true]);
  });
  fc.assert(property, runs(300, 11));
});

test("a search of a result is for plain text, in any letter case", () => {
  const search = fc.oneof(textOf(UNITS, 3), fc.string({ unit: "binary-ascii" })).filter(Boolean);
  const property = fc.property(textOf(UNITS, 100), search, (content, search) => {
    const isFound = reader(content)({ search }).output.startsWith("[At offset");
    expect(isFound).toBe(content.toLowerCase().includes(search.toLowerCase()));
  });
  fc.assert(property, runs(500, 11));
});

test("a search that is too long is refused in words for the model", () => {
  const text = "a".repeat(100_000);
  expect(reader(text)({ search: text })).toMatchObject({ isError: true, output: expect.stringContaining("1000") });
});

test("a window or a count that is read from a refusal is one of its numbers", () => {
  const words = ["context length is ", "prompt is too long: ", " tokens > ", "requested ", " ", "(", "7", "8192", "-"];
  const property = fc.property(textOf(words, 12), (peerWords) => {
    const { window, tokens } = refusalOf(new HttpError("http", "Refused.", { status: 400, peerWords }));
    const numbers = (peerWords.match(/\d+/g) ?? []).map(Number).filter((number) => number >= 256);
    for (const figure of [window, tokens]) expect([undefined, ...numbers]).toContain(figure);
  });
  fc.assert(property, runs(500, 11));
});

test("any file is sent as one part, and as an image only where its bytes are one", () => {
  const start = fc.constantFrom("", "\x89PNG", "\xff\xd8\xff", "GIF89a", "RIFF0000WEBP", "%PDF");
  const type = fc.oneof(fc.constantFrom("image/png", "text/plain", "application/pdf", ""), textOf(UNITS, 5));
  const property = fc.property(start, fc.uint8Array({ maxLength: 40 }), type, (start, rest, mediaType) => {
    const url = `data:${mediaType};base64,${Buffer.concat([Buffer.from(start, "latin1"), rest]).toString("base64")}`;
    const [{ content }] = chat.user({ role: "user", content: "", files: [{ url, mediaType }] });
    expect(content).toMatchObject([{ type: { "": "text", "%PDF": "file" }[start] ?? "image_url" }]);
  });
  fc.assert(property, runs(300, 11));
});

test("a conversation's file that ends at any byte has its whole saves, and takes another", async () => {
  const dir = tempDir();
  const said = ["one\n", "😀", '{"format":'].map((content) => ({ role: "assistant", content }));
  const store = new FileConversationStore(dir);
  for (const [version, message] of said.entries()) await store.save("c", { version, append: [message], state: {} });
  const path = join(
    dir,
    readdirSync(dir).find((name) => name.endsWith(".jsonl")),
  );
  const whole = readFileSync(path);
  const last = { role: "assistant", content: "last" };
  const property = fc.asyncProperty(fc.noBias(fc.nat(whole.length)), async (end) => {
    writeFileSync(path, whole.subarray(0, end));
    const again = new FileConversationStore(dir);
    const load = async () => (await again.load("c")) ?? { version: 0, messages: [] };
    const saveLast = async () => again.save("c", { version: (await load()).version, append: [last], state: {} });
    const saves = whole.toString("latin1", 0, end).match(/"stamp":"[\w-]{36}"}/g)?.length ?? 0;
    // A save that lacks only its line feed counts once the next one has ended it, and that one is made again.
    expect((await saveLast()) || (await saveLast())).toBe(true);
    expect((await load()).messages).toEqual([...said.slice(0, saves), last]);
  });
  await fc.assert(property, runs(20, 11));
});
