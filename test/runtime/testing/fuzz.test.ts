// A mock model reads whatever a client sends.
import fc from "fast-check";
import { expect, it } from "vitest";
import { readPrompt } from "../../../runtime/testing/model/prompt.js";
import { refusalOf } from "../../../runtime/testing/model/rules.js";
import { runs } from "../../support/fuzz.js";

const KEYS = `role content type text source data id name input arguments tool_calls function tool_call_id call_id output
  image_url url file parameters input_schema properties pattern signature cache_control`.split(/\s+/);
const WORDS = `user assistant tool system text image document file image_url thinking reasoning tool_use tool_result
  function_call function_call_output item_reference base64 object data:image/png;base64,AAAA`.split(/\s+/);

it("any request is read into blocks, and is taken or refused in words", () => {
  const { value, list } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...WORDS, "", null, 1, true), tie("object"), tie("list")),
    object: fc.dictionary(fc.constantFrom(...KEYS, "role", "type", "content"), tie("value"), { maxKeys: 6 }),
    list: fc.array(tie("object"), { maxLength: 3 }),
  }));
  const request = fc.record({ model: value, system: value, messages: list, input: list, tools: list, text: value });
  const property = fc.property(fc.constantFrom("openai", "openai-responses", "anthropic"), request, (style, json) => {
    const blocks = readPrompt(style, json);
    const tokens = blocks.map((block) => block.tokens);
    expect(tokens.filter(Number.isInteger)).toEqual(tokens.toSorted((a, b) => a - b));
    const refusal = refusalOf({ style, body: JSON.stringify(json), json, blocks, contextWindow: 1000 });
    if (refusal) expect(refusal.message).toMatch(/\w/);
  });
  fc.assert(property, runs(200, 1));
});
