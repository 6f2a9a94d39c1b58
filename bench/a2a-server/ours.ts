import { createToolkit, defineSkill } from "toolnexus-gen";
import { expose } from "../harness.ts";
import { gate, gateControls } from "./gate.ts";

const echo = defineSkill({
  name: "echo",
  description: "Says it back.",
  run({ task: text }, task) {
    if (text === "hold") return gate.opened.then(() => "echo: hold");
    if (text === "file") return `echo: ${task.files[0]?.bytes?.length}`;
    if (!text.startsWith("chunks ")) return `echo: ${text}`;
    for (let i = Number(text.slice(7)); i > 0; i--) task.artifact("0123456789", { id: "a", append: true });
    return undefined;
  },
});

const toolkit = await createToolkit({ skills: [echo] });
const { url } = await toolkit.serve("127.0.0.1:0", { a2a: { concurrency: 100_000 }, maxBodyBytes: 256 << 20 });

expose({
  url: () => `${url}/`,
  ...gateControls,
});
