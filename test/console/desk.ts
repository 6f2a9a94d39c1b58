// A served agent whose tasks can be brought into each state, for the console's tests and its screenshots.
import { bearerAuth, createClient, createToolkit, defineSkill, defineTool, stringifyJson } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { z } from "zod";

export const OPERATOR_TOKEN = "token-of-the-operator";

const CALLERS = ["storefront", "mobile-app", "call-center"];
const tokenOf = (caller) => `token-of-${caller}`;

const refundSchema = {
  type: "object",
  properties: {
    order: { type: "string" },
    cents: { type: "integer", minimum: 1, description: "The amount to pay back." },
    payment: { type: "integer" },
    note: { type: "string" },
  },
  required: ["order", "cents"],
};

/** It tracks each order that the request names, asks to refund them, and reports. */
function modelTurn({ prompt, results }) {
  const orders = prompt.match(/[A-Z]-\d+/g) ?? [];
  const calls = (name, args = {}) => orders.map((order) => ({ name, args: { order, ...args } }));
  const last = JSON.stringify(results ?? []);
  if (orders.length === 0) return "We are open from nine to five.";
  if (last === "[]") return { text: "I will look for the parcel.", calls: calls("track_parcel") };
  if (last.includes("last_scan")) {
    const text = "The carrier has lost it, so the order should be refunded.";
    return { text, calls: calls("refund_order", { cents: 4900, note: "Lost in transit" }) };
  }
  return last.includes("receipt") ? "The parcel was lost, and the order is refunded." : "The refund was not made.";
}

/** Starts the desk. `refunds` has the arguments of each refund that ran, and `faults.ledger` makes `export` fail. */
export async function serveDesk({ addr = "127.0.0.1:0", token = OPERATOR_TOKEN, peers = {}, serve = {}, ...a2a } = {}) {
  const refunds = [];
  const faults = { ledger: true };
  const refund = (args) => ({ receipt: `R-${refunds.push(args)}` });
  const track = ({ order }) => ({ order, status: "lost", last_scan: { depot: "North", days_ago: 9 } });
  function exportLedger() {
    if (faults.ledger) throw new Error("The ledger is locked for the month's close.");
    return "Exported 214 rows.";
  }
  const skill = (name, more) => defineSkill({ name, description: `Does ${name}.`, ...more });
  const slot = z.object({ day: z.enum(["Monday", "Tuesday"]), parcels: z.int().min(1) });
  const toolkit = await createToolkit({
    extraTools: [
      defineTool({
        name: "track_parcel",
        description: "Finds a parcel.",
        inputSchema: z.object({ order: z.string() }),
        run: track,
      }),
      defineTool({ name: "refund_order", description: "Pays an order back.", inputSchema: refundSchema, run: refund }),
    ],
    skills: [
      skill("help", { instructions: "Help the customer." }),
      skill("refund", { inputSchema: refundSchema, run: refund }),
      skill("echo", { run: ({ task }) => task }),
      skill("export", { idempotent: true, run: exportLedger }),
      skill("import", {
        run: (_, { signal }) => new Promise((done) => signal.addEventListener("abort", () => done(""))),
      }),
      skill("pickup", {
        run: (_, { resumed, ask }) => resumed?.answer ?? ask("When should the courier come?", { schema: slot }),
      }),
      skill("address", { run: (_, { resumed, ask }) => resumed?.answer ?? ask("Which address is the right one?") }),
      skill("link", {
        run: ({ task: url }, { resumed, ask }) => (resumed ? "Linked." : ask("Sign in to the carrier.", { url })),
      }),
    ],
    approve: ["refund_order", "skill_refund"],
    onWarning() {},
    ...peers,
  });
  const model = await mockModel(modelTurn, { record: false });
  const server = await toolkit.serve(addr, {
    client: createClient(model.options),
    a2a: { name: "support-desk", tools: ["track_parcel", "refund_order"], ...a2a },
    auth: bearerAuth(Object.fromEntries(CALLERS.map((caller) => [caller, tokenOf(caller)]))),
    operator: { auth: bearerAuth({ "on-call": token }) },
    drainTimeout: 0,
    ...serve,
  });

  /** Starts a task with text or data, and gives its id. */
  async function send(skillId, input, { caller = "storefront", contextId } = {}) {
    const parts = [typeof input === "string" ? { text: input } : { data: input }];
    const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", contextId, parts, metadata: { skillId } };
    const response = await fetch(`${server.url}/message:send`, {
      method: "POST",
      headers: { authorization: `Bearer ${tokenOf(caller)}`, "content-type": "application/json", "a2a-version": "1.0" },
      body: stringifyJson({ message, configuration: { returnImmediately: true } }),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()).task.id;
  }

  async function stop() {
    await server.stop();
    await Promise.all([toolkit.close(), model.close()]);
  }
  return { url: server.url, server, refunds, faults, send, stop };
}
