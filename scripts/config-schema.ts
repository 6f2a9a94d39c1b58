import * as z from "zod/mini";
import { COMMENT_KEY } from "../runtime/config/check.js";
import { configShape } from "../runtime/config/shape.js";

/** The JSON Schema of `toolnexus.json`, made from the definitions that check the file. Editors read draft-07 best. */
export function configSchema(): Record<string, unknown> {
  const schema = z.toJSONSchema(configShape(), {
    target: "draft-07",
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.additionalProperties === false) jsonSchema.patternProperties = { [COMMENT_KEY.source]: {} };
    },
  });
  return { ...schema, title: "toolnexus.json", allowComments: true, allowTrailingCommas: true };
}
