import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fakeAgent, hybridTask, sdkAgent, v1Card, writeEvents } from "../../support/a2a-peers.js";
import { fakeServer } from "../../support/http.js";
import { fakeMcp, sdkServer, sdkStdio } from "../../support/mcp-peers.js";
import { cli, project, root, tempDir, writeFiles } from "../../support/project.js";

const isWindows = process.platform === "win32";
const until = (condition) => vi.waitFor(condition, { timeout: 30_000 });

/** Starts `call` with stdin left open, and collects what it prints. */
function start(args) {
  const child = spawn(process.execPath, [join(root, "dist/cli/main.js"), "call", ...args]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name].setEncoding("utf8").on("data", (text) => Object.assign(seen, { [name]: seen[name] + text }));
  return { child, seen, ended: once(child, "close").then(([code]) => ({ code, ...seen })) };
}

describe("an A2A agent", () => {
  test("takes text from the line or from stdin, by either name, and prints only the reply", async () => {
    const { url, messages } = await sdkAgent();
    expect(await cli(["call", url, "hello-world", "do", "it"])).toEqual({
      code: 0,
      stdout: "echo: do it\n",
      stderr: "",
    });
    expect((await cli(["call", url, "helloWorld", "-", "--context", "c1"], { input: "piped" })).stdout).toBe(
      "echo: piped\n",
    );
    expect((await cli(["call", url, "$send", "direct"])).stdout).toBe("direct reply\n");
    expect(messages.map(({ metadata }) => metadata?.skillId)).toEqual(["hello-world", "hello-world", undefined]);
    expect(messages[1].contextId).toBe("c1");
  });

  test("text is printed as it comes, whole and without control characters", async () => {
    const chunk = (text, append) => ({
      artifactUpdate: { taskId: "t", append, artifact: { artifactId: "a", parts: [{ text }] } },
    });
    const status = (state) => ({ statusUpdate: { taskId: "t", status: { state: `TASK_STATE_${state}` } } });
    let stream;
    const { url } = await fakeAgent((_, response) => {
      stream = writeEvents(response, status("WORKING"), chunk("He\x1bl\ud83d", false));
    }, v1Card(true));
    const { seen, ended } = start([url, "greet", "hi"]);
    await until(() => expect(seen.stdout).toBe("Hel"));
    writeEvents(stream, chunk("\ude00lo", true), chunk("He\x1bl😀lo!", false), status("COMPLETED")).end();
    expect(await ended).toEqual({ code: 0, stdout: "Hel😀lo!\n", stderr: "" });
  });

  test("in a pipe, artifacts that are streamed in turns come out whole", async () => {
    expect((await cli(["call", (await sdkAgent()).url, "quote", "chunks"])).stdout).toBe("Hello\nfinal\n");
  });

  test("in a pipe, a question is answered by a line of stdin, or later by --task", async () => {
    const { url } = await sdkAgent();
    expect(await cli(["call", url, "quote", "ask"], { input: "large\r\n" })).toMatchObject({
      code: 0,
      stdout: "you chose large\n",
    });
    const { code, stdout, stderr } = await start([url, "quote", "ask"]).ended;
    expect([code, stdout]).toEqual([1, ""]);
    const [, id] = /asks: Which size\?\n.*--task (\S+)/.exec(stderr);
    const { error } = JSON.parse((await cli(["call", url, "quote", "--task", id, "--json"])).stdout);
    expect(error).toMatchObject({
      code: "input-required",
      taskId: id,
      pending: { kind: "question", prompt: "Which size?" },
    });
    expect((await cli(["call", url, "quote", "--task", id, "small"])).stdout).toBe("you chose small\n");
  });

  test("a failure is exit 1, with its reason", async () => {
    const { url } = await sdkAgent();
    expect(await cli(["call", url, "quote", "fail"])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^error: .*disk full\n$/),
    });
    expect(JSON.parse((await cli(["call", url, "quote", "fail", "--json"])).stdout).error).toMatchObject({
      code: "failed",
      outcome: "answered",
    });
  });

  test.skipIf(isWindows)("Ctrl-C cancels the task", async () => {
    const { url, messages, canceled } = await sdkAgent();
    const { child, ended } = start([url, "quote", "hang"]);
    await until(() => expect(messages).toHaveLength(1));
    child.kill("SIGINT");
    expect(await ended).toMatchObject({
      code: 130,
      stderr: `Stopped. The agent was asked to cancel task ${canceled[0]}.\n`,
    });
    expect(canceled).toHaveLength(1);
  });

  test("a file is sent, and comes back as base64 under --json", async () => {
    const { url } = await sdkAgent();
    const cwd = project({ "a.csv": "1,2" });
    const reply = JSON.parse(
      (await cli(["call", url, "quote", "mirror", "--file", "a.csv", "--json"], { cwd })).stdout,
    );
    expect(reply.files).toEqual([{ name: "a.csv", mediaType: "text/csv", bytes: btoa("1,2") }]);
    expect(readdirSync(cwd).sort()).toEqual(["a.csv", "node_modules", "package.json"]);
  });

  test.skipIf(isWindows)(
    "files are saved on request, inside the folder, replacing nothing and fetching nothing",
    async () => {
      const elsewhere = await fakeServer(() => ({}));
      const names = [
        "../../up.txt",
        "C:\\x\\win.txt",
        ".bashrc",
        "-rf",
        "NUL.txt",
        "a\x1b\nb.txt",
        "..",
        "mine.txt",
        "mine.txt",
        "link.txt",
        `${"😀é".repeat(400)}.txt`,
      ];
      const parts = [
        ...names.map((name) => ({ name, bytes: btoa("new") })),
        { mimeType: "image/png", bytes: "AQID" },
        { name: "far", uri: elsewhere.url },
      ];
      const { url } = await fakeAgent(() =>
        hybridTask("completed", undefined, { artifacts: [{ parts: parts.map((file) => ({ kind: "file", file })) }] }),
      );
      const cwd = tempDir();
      writeFiles(cwd, { "out/mine.txt": "mine" });
      symlinkSync(join(cwd, "target"), join(cwd, "out/link.txt"));
      expect((await cli(["call", url, "greet", "x"], { cwd })).stderr).toContain(
        "file mine.txt (3 bytes): pass --save DIR",
      );
      expect(await cli(["call", url, "greet", "x", "--save", "out"], { cwd })).toMatchObject({
        code: 0,
        stderr: expect.stringContaining(`far is at ${elsewhere.url}`),
      });
      const saved = [
        "up.txt",
        "win.txt",
        "bashrc",
        "rf",
        "_NUL.txt",
        "a_b.txt",
        "file",
        "mine-2.txt",
        "mine-3.txt",
        "link-2.txt",
        "file.png",
      ];
      expect(readdirSync(join(cwd, "out"))).toEqual(expect.arrayContaining(saved));
      expect(readdirSync(join(cwd, "out"))).toHaveLength(saved.length + 3);
      expect([readdirSync(cwd), readFileSync(join(cwd, "out/mine.txt"), "utf8"), elsewhere.requests]).toEqual([
        ["out"],
        "mine",
        [],
      ]);
    },
  );
});

describe("an MCP server", () => {
  test("takes JSON from the line, a file or stdin, and text for its one string", async () => {
    const { url } = await sdkServer("v2");
    const cwd = project({ "in.json": '\ufeff{ "a": 1, /* two */ "b": 2, }\r\n' });
    const sum = { code: 0, stdout: 'It is 3.\n{\n  "sum": 3\n}\n', stderr: "" };
    expect(await cli(["call", url, "add", "--input", '{"a":1,"b":2}'])).toEqual(sum);
    expect(await cli(["call", url, "add", "--input", "@in.json"], { cwd })).toEqual(sum);
    const json = await cli(["call", url, "add", "--input", "-", "--json"], { input: '{"a":1,"b":2}' });
    expect(JSON.parse(json.stdout)).toMatchObject({ data: { sum: 3 }, text: "It is 3.", files: [] });
    expect((await cli(["call", url, "echo", "42"])).stdout).toBe("42\n");
  });

  test("runs from a command, and its question takes a line of stdin", async () => {
    const { command, args } = sdkStdio("v1");
    expect(await cli(["call", "greet", "--", command, ...args], { input: "Ada\n" })).toMatchObject({
      code: 0,
      stdout: "Hello, Ada\n",
    });
  });

  test("a confirmation is given only by a yes", async () => {
    const answers = [];
    let stream;
    const send = (message) => stream.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`);
    const { url, requests } = await fakeMcp({
      answer({ method, result }, response) {
        if (result) {
          answers.push(result.action);
          send({ id: requests.findLast(({ json }) => json?.method === "tools/call").json.id, result: { content: [] } });
        }
        if (method !== "tools/call") return undefined;
        stream = response.writeHead(200, { "content-type": "text/event-stream" });
        send({
          id: "q",
          method: "elicitation/create",
          params: { message: "Delete all?", requestedSchema: { type: "object", properties: {} } },
        });
        return response;
      },
    });
    for (const input of ["no\n", "maybe\n", "Y\n"]) await cli(["call", url, "work"], { input });
    expect(answers).toEqual(["decline", "decline", "accept"]);
  });

  test("is called by its generated name, or at another deployment, with no progress in a pipe", async () => {
    const [first, second] = [await sdkServer("v1"), await sdkServer("v1")];
    const cwd = project();
    await cli([first.url], { cwd });
    const slow = ["call", "demo", "slow", "--input", '{"steps":4,"ms":120}'];
    expect(await cli(slow, { cwd })).toEqual({ code: 0, stdout: "done\n", stderr: "" });
    await cli([...slow, "--url", second.url], { cwd });
    expect([first, second].map(({ log }) => log.filter((line) => line === "started").length)).toEqual([1, 1]);
  });

  test("a mistake is named before anything is sent", async () => {
    const { url, log } = await sdkServer("v2");
    const call = (...args) => cli(["call", url, ...args]);
    expect(await call("ecoh", "x")).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "echo"?') });
    expect(await call("slow", "x")).toMatchObject({ code: 2, stderr: expect.stringContaining("takes no bare text") });
    expect(await call("slow", "--input", "{steps")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not valid JSON"),
    });
    const { code, stderr } = await call("slow", "--input", '{"stpes":1,"ms":1}');
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /no input "stpes"\. Did you mean "steps"\?\n.*required property "steps".*\n\nslow\(input: \{/,
    );
    expect(JSON.parse((await call("slow", "--json")).stdout).error).toMatchObject({
      code: "invalid-input",
      outcome: "not-sent",
    });
    expect(log).toEqual([]);
  });
});

test("an HTTP API gives its data as JSON, and its download as a file", async () => {
  const get = (operationId, type) => ({
    get: { operationId, responses: { 200: { description: "", content: { [type]: {} } } } },
  });
  const { url } = await fakeServer(({ path }, response) => {
    if (path === "/logo") return response.setHeader("content-type", "image/png").end(Buffer.from([1, 2]));
    const paths = { "/pet": get("getPet", "application/json"), "/logo": get("getLogo", "image/png") };
    return path === "/pet" ? { name: "Rex" } : { openapi: "3.1.0", info: { title: "pets", version: "1" }, paths };
  });
  const cwd = tempDir();
  expect((await cli(["call", `${url}/openapi.json`, "getPet"])).stdout).toBe('{\n  "name": "Rex"\n}\n');
  expect(await cli(["call", `${url}/openapi.json`, "getLogo", "--save", "."], { cwd })).toMatchObject({
    code: 0,
    stdout: "",
  });
  expect(readdirSync(cwd).map((name) => [...readFileSync(join(cwd, name))])).toEqual([[1, 2]]);
});
