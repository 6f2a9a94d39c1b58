// An instant Chat Completions model: nine turns that each call one tool, then an answer.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { sendTurn } from "../../test/support/model-replies.ts";
import { expose } from "../harness.ts";
import { ANSWER, CALLS, WORDS } from "./work.ts";

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  // A model that only answers, for long conversations.
  if (request.url?.startsWith("/brief")) return sendTurn(response, "openai", false, "Noted.");
  // Parsing each request would take longer than the benchmark itself.
  const text = body.toString("latin1");
  const n = text.split('"role":"tool"').length - 1;
  const stream = text.includes('"stream":true');
  const args = { query: `question ${n}`, limit: n, exact: true, tags: ["a", "b"] };
  sendTurn(
    response,
    "openai",
    stream,
    n < CALLS ? { calls: [[`tool_${n}`, args]] } : { text: ANSWER, split: () => WORDS },
    n,
  );
}).listen(0, "127.0.0.1");
await once(server, "listening");

expose({ url: () => `http://127.0.0.1:${Object(server.address()).port}` });
