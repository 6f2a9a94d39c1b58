// Opt-in, and it costs tokens: set TOOLNEXUS_LIVE_URL and TOOLNEXUS_LIVE_MODEL, and TOOLNEXUS_LIVE_STYLE and
// TOOLNEXUS_LIVE_KEY where the provider needs them.
import { createClient } from "toolnexus-gen";
import { expect, test } from "vitest";
import { z } from "zod";
import { runIn, tools } from "./support.js";

const {
  TOOLNEXUS_LIVE_URL: baseUrl,
  TOOLNEXUS_LIVE_MODEL: model,
  TOOLNEXUS_LIVE_STYLE: style,
  TOOLNEXUS_LIVE_KEY: apiKey,
} = process.env;

test.skipIf(!baseUrl || !model).each(["plain", "streamed"])("a real model uses a tool, %s", async (mode) => {
  const client = createClient({ baseUrl, model, style, apiKey });
  const { toolkit, ran } = await tools();
  const outputSchema = z.object({ sum: z.number() });
  const result = await runIn(mode, client, "Use the add tool on 1234 and 4321.", { toolkit, outputSchema, id: "live" });
  expect([result.data, ran[0]?.[0]]).toEqual([{ sum: 5555 }, "add"]);
  expect((await runIn(mode, client, "Repeat the sum, in digits alone.", { toolkit, id: "live" })).text).toContain(
    "5555",
  );
});
