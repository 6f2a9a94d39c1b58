// The support desk. A model does the work with two other agents as its tools, and a refund waits for staff.
import { agent, bearerAuth, createClient, createToolkit, defineSkill } from "toolnexus-gen";

const help = defineSkill({
  name: "help",
  description: "Helps a customer with an order.",
  instructions: "Ask shipping where the parcel is. If it is lost, have billing refund the order.",
});

const toolkit = await createToolkit({
  skills: [help],
  agents: [
    agent("${BILLING_URL}", { headers: { Authorization: "Bearer ${BILLING_TOKEN}" }, required: true }),
    agent("${SHIPPING_URL}", { required: true }),
  ],
  approve: ["billing_refund"],
});

const server = await toolkit.serve("127.0.0.1:0", {
  client: createClient({ baseUrl: "${MODEL_URL}", model: "stand-in" }),
  a2a: { name: "support-desk", store: "file:${DESK_DATA}" },
  auth: bearerAuth({ customer: "${CUSTOMER_TOKEN}" }),
  // Staff have the console at /operator/, and its API.
  operator: { auth: bearerAuth({ staff: "${STAFF_TOKEN}" }) },
});
console.log(server.url);
