import fc from "fast-check";
import { expect, test } from "vitest";
import { hideCredentials } from "../../../runtime/core/credentials.js";
import { ToolnexusError } from "../../../runtime/core/errors.js";
import { parseJson, stringifyJson } from "../../../runtime/core/json.js";
import { jsonInProse, jsonInText } from "../../../runtime/core/json-in-text.js";
import { fromPlainJson, toPlainJson } from "../../../runtime/core/plain-json.js";
import { missingScopes } from "../../../runtime/http/body.js";
import { CookieJar } from "../../../runtime/http/cookies.js";
import { canonicalJson, signedForms } from "../../../runtime/protocols/a2a/canonical-card.js";
import { decodeEvent } from "../../../runtime/protocols/a2a/decode.js";
import { V1, V03 } from "../../../runtime/protocols/a2a/dialects.js";
import { decodePushConfig, encodeTaskPushConfig } from "../../../runtime/protocols/a2a/push-methods.js";
import { expandUri, matchUri } from "../../../runtime/protocols/mcp/uri-template.js";
import { pages } from "../../../runtime/protocols/openapi/pages.js";
import { rawItems } from "../../../runtime/protocols/openapi/sequences.js";
import { madeOf } from "../../support/fuzz.js";

const SEEDED = { seed: 20, numRuns: 200 };
const holds = (...property) => fc.assert(fc.asyncProperty(...property), SEEDED);

const text = fc.oneof(fc.string({ unit: "binary" }), madeOf(...'{}[]"\\`,;=%/ \n\ufeffaé😀'));
const word = fc.stringMatching(/^[a-z]{1,8}$/);
const json = fc.oneof(fc.jsonValue({ maxDepth: 2 }), text).map((value) => parseJson(JSON.stringify(value)));
const container = fc.array(json, { maxLength: 3 }).chain((list) => fc.constantFrom(list, { list }));

/** Objects that have a protocol's keys in any place, with any value. */
function jumbleOf(keys) {
  return fc.letrec((tie) => ({
    object: fc.dictionary(fc.constantFrom(...keys.split(" ")), tie("value"), { maxKeys: 5, noNullPrototype: true }),
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, "", "completed", true, false, 0, 3),
      tie("object"),
      fc.array(tie("object"), { maxLength: 2 }),
    ),
  })).object;
}

test("a signed form of a card is canonical JSON, and a form of itself", () =>
  holds(
    jumbleOf("name skills tags capabilities extensions params securitySchemes supported_interfaces url __proto__"),
    async (card) => {
      const forms = signedForms(card);
      expect(JSON.parse(forms[0])).toEqual(JSON.parse(JSON.stringify(card)));
      expect(signedForms(Object.fromEntries(Object.entries(card).reverse()))).toEqual(forms);
      for (const form of forms) expect(canonicalJson(JSON.parse(form))).toBe(form);
    },
  ));

test("an A2A event is read, or refused in our words", () =>
  holds(
    jumbleOf("task id taskId status state message parts text data file artifact artifacts history metadata"),
    fc.boolean(),
    async (wire, nested) => {
      try {
        expect(["task", "message", "status", "artifact"]).toContain(decodeEvent(wire, nested).type);
      } catch (error) {
        expect(error).toBeInstanceOf(ToolnexusError);
      }
    },
  ));

test("a push config survives each dialect", () => {
  const authentication = fc.record({ scheme: word, credentials: word }, { requiredKeys: ["scheme"] });
  const config = fc.record({ url: word, id: word, token: word, authentication }, { requiredKeys: ["url"] });
  return holds(config, fc.constantFrom(V1, V03), async (given, dialect) => {
    expect(decodePushConfig(encodeTaskPushConfig(dialect, "task", given))).toEqual(given);
  });
});

test("a stream gives the same items wherever its bytes are cut", () => {
  const FRAMES = { events: (item) => `data: ${item}\n\n`, lines: (item) => `${item}\r\n`, values: (item) => item };
  const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });
  return holds(fc.array(container), fc.constantFrom(...Object.keys(FRAMES)), sizes, async (values, format, cuts) => {
    const items = values.map((value) => stringifyJson(value));
    const bytes = Buffer.from(items.map(FRAMES[format]).join(""));
    const read = async (onChunk) => {
      for (let rest = bytes, i = 0; rest.length > 0; i++) {
        const size = cuts[i % cuts.length];
        onChunk(rest.subarray(0, size));
        rest = rest.subarray(size);
      }
    };
    const found = [];
    for await (const { data } of rawItems({ read, discard() {} }, format)) found.push(data);
    expect(found).toEqual(items);
  });
});

test("a URI gives back the values that filled its template", () =>
  holds(text.filter(Boolean), text, text, async (id, query, part) => {
    const template = "notes://a/{id}/b{;part}{?query}";
    expect(matchUri(template, expandUri(template, { id, query, part }))).toEqual({ id, query, part });
  }));

test("JSON is found alone, in a fence, and at the end of a sentence", () =>
  holds(container, fc.constantFrom(0, 2), async (value, indent) => {
    const written = stringifyJson(value, indent);
    expect(jsonInText(written)).toEqual(value);
    expect(jsonInText(`Here:\n\`\`\`json\n${written}\n\`\`\`\nDone.`)).toEqual(value);
    expect(jsonInProse(`It is ${written}.`)[0]).toEqual(value);
  }));

test("a long integer survives plain JSON", () =>
  holds(json, fc.bigInt({ min: 2n ** 53n + 1n, max: 2n ** 70n }), text, async (other, id, key) => {
    const value = { other, list: [{ [key]: id }] };
    expect(fromPlainJson(JSON.parse(JSON.stringify(toPlainJson(value))))).toEqual(value);
  }));

test("what any Set-Cookie leaves is a header of one line, for its own origin alone", () =>
  holds(madeOf("a=b", "c=", "; ", ", ", "Path=/", "Max-Age=", "Expires=", "9", "é", "\t", " "), async (header) => {
    const jar = new CookieJar();
    jar.take(new URL("http://127.0.0.1/"), header);
    expect(jar.header(new URL("http://127.0.0.1/")) ?? "").toMatch(/^[\x20-\x7e\x80-\xff]*$/);
    expect(jar.header(new URL("http://127.0.0.1:81/"))).toBeUndefined();
  }));

test("a quoted parameter of a challenge or a link is not read as another", () =>
  holds(
    madeOf("scope=x", "rel=next", "<x>", ", ", "; ", " "),
    fc.array(word, { minLength: 1 }),
    async (note, names) => {
      const challenge = `Bearer realm="${note}", error="insufficient_scope", scope="${names.join(" ")}"`;
      expect(missingScopes({ status: 403, headers: { "www-authenticate": challenge } })).toEqual(names);

      const link = `<http://127.0.0.1/last>; title="${note}"; rel="last", <http://127.0.0.1/next>; rel="next"`;
      const run = async ({ pageUrl }) => ({ data: pageUrl?.pathname, metadata: { headers: pageUrl ? {} : { link } } });
      const paths = [];
      for await (const { data } of pages(run, { operation: {} })) paths.push(data);
      expect(paths).toEqual([undefined, "/next"]);
    },
  ));

test("a password is hidden whatever stands on the lines around it", () =>
  holds(
    text,
    text,
    fc.constantFrom("password=@", "db://user:@@host", "Authorization: Bearer @"),
    async (a, b, form) => {
      expect(hideCredentials(`${a}\n${form.replace("@", "s3cret-9f8e7d")}\n${b}`)).not.toContain("s3cret-9f8e7d");
    },
  ));
