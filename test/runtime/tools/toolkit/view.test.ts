import { defineSkill } from "toolnexus-gen";
import { expect, test } from "vitest";
import { toolkitOf } from "./support.js";

test("a caller's view that is narrowed to some skills loads them on the caller's behalf", async () => {
  const skills = ["draft", "review"].map((name) =>
    defineSkill({ name, description: name, instructions: `Do ${name}.` }),
  );
  const toolkit = await toolkitOf({ skills, allow: ({ caller }) => caller?.id === "staff" });
  const view = (await toolkit.forCaller({ id: "staff" })).view({ skills: ["draft"] });
  expect((await view.execute("skill", { name: "draft" })).output).toContain("Do draft.");
  expect((await view.execute("skill", { name: "review" })).isError).toBe(true);
});
