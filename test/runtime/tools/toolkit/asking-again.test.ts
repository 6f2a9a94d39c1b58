import { expect, test } from "vitest";
import { toolkitOf } from "./support.js";

const question = {
  kind: "question",
  prompt: "How many?",
  schema: { type: "integer" },
  data: { order: 7 },
  files: [{ name: "order.txt", base64: "YQ==" }],
};
const order = {
  name: "order",
  description: "Orders.",
  inputSchema: { type: "object" },
  execute: async () => ({ output: question.prompt, isError: true, metadata: {}, pause: question }),
};
const answer = (toolkit, { pause }, answer) =>
  toolkit.execute("order", {}, { resume: { state: JSON.parse(JSON.stringify(pause.state)), answer } });

test("a question that is put again has its data and files", async () => {
  const toolkit = await toolkitOf({ extraTools: [order] });
  const again = await answer(toolkit, await toolkit.execute("order", {}), "some");
  const expected = { ...question, prompt: expect.stringMatching(/^How many\?\nThe last answer did not fit[^\n]*$/) };
  expect(again.pause).toMatchObject(expected);
  expect((await answer(toolkit, again, "many")).pause).toMatchObject(expected);
});

test("a call whose question is declined still tells of the operator's edit", async () => {
  const toolkit = await toolkitOf({ extraTools: [order], approve: ["order"] });
  const asked = await answer(toolkit, await toolkit.execute("order", {}), { approved: true, args: { item: "tea" } });
  expect((await answer(toolkit, asked, "no")).metadata).toMatchObject({
    code: "rejected",
    editedArgs: { item: "tea" },
  });
});
