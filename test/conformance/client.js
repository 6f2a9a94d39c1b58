// The client that the conformance scenarios start, with their server's address last.
import { connect } from "toolnexus-gen";

const { toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const client = await connect(process.argv.at(-1), { waitFor: () => true, timeout: 20_000 });
const { operations } = client.$contract;

const ARGUMENTS = {
  add_numbers: { a: 2, b: 3 },
  json_schema_echo: { schema: operations.find(({ name }) => name === "json_schema_2020_12_tool")?.input },
};

for (const call of toolCalls ?? operations.map(({ name }) => ({ name, arguments: ARGUMENTS[name] }))) {
  // The scenario judges what reached its server.
  await client.$call(call.name, call.arguments).catch((error) => console.error(error.message));
}
await client.$close();
