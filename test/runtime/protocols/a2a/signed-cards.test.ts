import { generateKeyPairSync } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v1 from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver } from "@a2a-js/sdk/client";
import { agent, agentTools, bearerAuth, connect, createToolkit } from "toolnexus-gen";
import { cardVerifier } from "toolnexus-gen/a2a";
import { bind } from "toolnexus-gen/client/a2a";
import { expect, test, vi } from "vitest";
import { signedForms } from "../../../../runtime/protocols/a2a/canonical-card.js";
import { sdkAgent } from "../../../support/a2a-peers.js";
import { fakeServer } from "../../../support/http.js";
import { cli, project } from "../../../support/project.js";
import { CARD, desk, deskToolkit, http, rpc, V1 } from "../../server/support.js";

function keyPair(type = "ec", options = { namedCurve: "P-256" }) {
  const { privateKey, publicKey } = generateKeyPairSync(type, options);
  return {
    privateKey,
    publicKey,
    jwk: publicKey.export({ format: "jwk" }),
    pem: publicKey.export({ type: "spki", format: "pem" }),
  };
}
const [ours, theirs] = [keyPair(), keyPair()];
const signCard = { key: ours.privateKey };
const auth = bearerAuth({ ann: "ann-0123456789abcdef", bob: "bob-0123456789abcdef" });
const as = (name) => ({ authorization: `Bearer ${name}-0123456789abcdef` });
const untrusted = /no valid signature/;

test("the canonical form is that of the specification's example", () => {
  const capabilities = { streaming: false, pushNotifications: false, extensions: [] };
  expect(signedForms({ name: "Example Agent", description: "", capabilities, skills: [] })).toContain(
    '{"capabilities":{"pushNotifications":false,"streaming":false},"description":"","name":"Example Agent","skills":[]}',
  );
});

test("the extended card lists what its caller may use, and is for named callers only", async () => {
  const { toolkit } = await deskToolkit({
    allow: ({ name, caller }) => caller?.id === "ann" || !name.includes("quote"),
  });
  const edit = (card, { id }) => ({ ...card, description: `For ${id}.` });
  await using server = await toolkit.serve("127.0.0.1:0", {
    auth,
    a2a: { extendedCard: { publicSkills: ["echo"], edit } },
  });
  const { url } = server;
  expect((await http(url + CARD)).json).toMatchObject({
    skills: [{ id: "echo" }],
    capabilities: { extendedAgentCard: true },
    supportsAuthenticatedExtendedCard: true,
  });
  expect((await http(url + CARD)).body).not.toMatch(/quote/);
  expect((await http(`${url}/extendedAgentCard`)).status).toBe(401);
  expect((await http(`${url}/extendedAgentCard`, { headers: as("bob") })).json).toMatchObject({
    description: "For bob.",
    skills: [{ id: "echo" }],
  });
  expect((await rpc(url, "agent/getAuthenticatedExtendedCard", undefined, as("ann"))).result.skills).toHaveLength(2);
  expect((await (await connect(url, { headers: as("ann") })).quote({ items: 2 })).data).toEqual({ cents: 500 });

  const none = await desk({ auth, a2a: { extendedCard: () => undefined } });
  expect((await rpc(none.url, "GetExtendedAgentCard", {}, { ...V1, ...as("ann") })).error.code).toBe(-32007);
  await expect(desk({ a2a: { extendedCard: true } })).rejects.toThrow(/add "auth"/);
  await expect(desk({ auth, a2a: { extendedCard: { publicSkills: ["nope"] } } })).rejects.toThrow(/"nope"/);
});

test.each([
  ["ES256", ours.privateKey.export({ type: "pkcs8", format: "pem" })],
  ["EdDSA", keyPair("ed25519").privateKey.export({ format: "jwk" })],
  ["RS256", keyPair("rsa", { modulusLength: 2048 }).privateKey],
])("the SDK verifies our cards, signed with %s, by the keys that we serve", async (alg, key) => {
  const { url } = await desk({ auth, a2a: { signCard: { key }, extendedCard: true } });
  // The SDK logs each signature that is over another form than its own.
  vi.spyOn(console, "debug").mockReturnValue();
  const verify = v1.verifyAgentCardSignature(async (kid, jku) => {
    const { keys } = (await http(jku)).json;
    expect(keys).toEqual([expect.objectContaining({ kid, alg })]);
    expect(keys[0].d).toBeUndefined();
    return keys[0];
  });
  await verify((await http(url + CARD)).json);
  await verify(await new DefaultAgentCardResolver().resolve(url));
  const client = await new ClientFactory().createFromUrl(url);
  expect((await client.getAgentCard({ serviceParameters: as("ann") }, verify)).signatures).not.toEqual([]);
});

test("we verify the SDK's card, and read only what it signed", async () => {
  const sign = v1.generateAgentCardSignature(ours.privateKey, { alg: "ES256", kid: "k", typ: "JOSE" });
  const { url, cardUrl } = await sdkAgent({ sign });
  expect((await (await connect(url, { cardKeys: ours.pem })).helloWorld("hi")).text).toBe("echo: hi");
  await expect(connect(url, { cardKeys: theirs.jwk })).rejects.toThrow(untrusted);
  const { json: card } = await http(cardUrl);
  const verify = cardVerifier({ keys: [theirs.jwk, ours.jwk] });
  expect(await verify({ ...card, url: "http://127.0.0.1:1/" })).not.toHaveProperty("url");
  await expect(verify({ ...card, name: "Other" })).rejects.toThrow(untrusted);
});

test("every way to read a card fails closed", async () => {
  const [signed, forged, plain] = await Promise.all(
    [{ signCard }, { signCard: { key: theirs.privateKey } }, {}].map((a2a) => desk({ a2a })),
  );
  const cardKeys = `${signed.url}/.well-known/jwks.json`;
  const { $contract } = await connect(signed.url, { cardKeys });
  expect($contract).toEqual((await connect(signed.url)).$contract);
  const ways = [
    (url) => connect(url, { cardKeys }),
    (url) => bind($contract, { url, cardKeys }).echo("hi"),
    (url) => bind({ ...$contract, source: { url, cardKeys } }, { url }).echo("hi"),
    (url) => agentTools(agent(url, { cardKeys })),
    async (url) =>
      (
        await createToolkit({ config: { agents: { desk: { card: url, cardKeys: ours.jwk, required: true } } } })
      ).close(),
  ];
  for (const way of ways) {
    await way(signed.url);
    await expect(way(forged.url)).rejects.toThrow(untrusted);
    await expect(way(plain.url)).rejects.toThrow(/is not signed/);
  }
  expect([forged.runs, plain.runs]).toEqual([[], []]);
  await expect(connect(`${signed.url}/mcp`, { cardKeys })).rejects.toThrow(/is for A2A agents/);
  await expect(connect(signed.url, { cardKeys: undefined })).rejects.toThrow(/given but empty/);
  await expect(connect(signed.url, { cardKeys: ours.privateKey.export({ format: "jwk" }) })).rejects.toThrow(
    /public keys/,
  );
});

test("the generator keeps the keys, and checks by them again", async () => {
  let { json: card } = await http((await desk({ a2a: { signCard } })).url + CARD);
  const { url } = await fakeServer(() => card);
  const cwd = project({ "ours.pem": ours.pem, "theirs.json": theirs.jwk });
  expect((await cli([url, "--card-keys", "theirs.json"], { cwd })).stderr).toMatch(untrusted);
  expect(existsSync(join(cwd, "generated"))).toBe(false);
  expect(await cli([url, "--card-keys", "ours.pem"], { cwd })).toMatchObject({ code: 0 });
  card = { ...card, description: "Changed by a stranger." };
  expect(await cli(["update"], { cwd })).toMatchObject({ code: 1, stdout: expect.stringMatching(untrusted) });
  expect((await cli([url], { cwd })).stderr).toMatch(untrusted);
});

test("update keeps the keys that it is given", async () => {
  const { json: card } = await http((await desk({ a2a: { signCard } })).url + CARD);
  const cwd = project({ "ours.pem": ours.pem, "card.json": card });
  await cli(["card.json"], { cwd });
  expect(await cli(["update", "--card-keys", "ours.pem"], { cwd })).toMatchObject({ code: 0 });
  writeFileSync(join(cwd, "card.json"), JSON.stringify({ ...card, description: "Changed by a stranger." }));
  expect(await cli(["check"], { cwd })).toMatchObject({ code: 1, stdout: expect.stringMatching(untrusted) });
});

test("a saved card is held to its keys when it is named again, and a config's agent takes them in its entry", async () => {
  const { json: card } = await http((await desk({ a2a: { signCard } })).url + CARD);
  const cwd = project({ "ours.pem": ours.pem, "card.json": card, "peers.json": { agents: { other: "card.json" } } });
  expect(await cli(["card.json", "--card-keys", "ours.pem"], { cwd })).toMatchObject({ code: 0 });
  writeFileSync(join(cwd, "card.json"), JSON.stringify({ ...card, description: "Changed by a stranger." }));
  expect((await cli(["card.json"], { cwd })).stderr).toMatch(untrusted);
  expect((await cli(["peers.json", "--card-keys", "ours.pem"], { cwd })).stderr).toMatch(/in its entry/);
});

test.each([false, true, undefined, {}])("a function for cardKeys that gives %j trusts nothing", async (verdict) => {
  const { url, runs } = await desk();
  const cardKeys = async () => verdict;
  await expect(connect(url, { cardKeys })).rejects.toThrow(/not trusted/);
  await expect(bind((await connect(url)).$contract, { cardKeys }).echo("hi")).rejects.toThrow(/not trusted/);
  expect(runs).toEqual([]);
});

test("keys from an unset variable do not switch the check off", async () => {
  const { url } = await desk();
  await expect(connect(url, { cardKeys: undefined })).rejects.toThrow(/given but empty/);
  await expect(connect({ url, cardKeys: undefined })).rejects.toThrow(/given but empty/);
});

test("only the JWKs of a fetched key set are read, within a limit of size", async () => {
  const { url } = await desk({ a2a: { signCard } });
  vi.stubEnv("KEPT_HERE", "a-value-of-ours");
  let set;
  const keys = await fakeServer(() => set);
  const cardKeys = `${keys.url}/keys`;
  set = { keys: [{ keys: [`${keys.url}/\${KEPT_HERE}`] }] };
  await expect(connect(url, { cardKeys })).rejects.toThrow(/no set of public keys/);
  expect(keys.requests.map(({ path }) => path)).toEqual(["/keys"]);
  set = { keys: [ours.jwk], padding: "x".repeat(2 ** 20) };
  await expect(connect(url, { cardKeys })).rejects.toMatchObject({ code: "limit", outcome: "not-sent" });
});

test("an address from a header is not signed, and a key that cannot sign stops the start", async () => {
  const { url, errors } = await desk({ a2a: { signCard }, allowedHosts: ["other.test"] });
  expect((await http(url + CARD, { headers: { host: "other.test" } })).status).toBe(500);
  expect(errors).toMatchObject([{ message: expect.stringMatching(/set "a2a.url"/) }]);
  for (const key of [ours.pem, ours.publicKey, "nonsense"]) {
    await expect(desk({ a2a: { signCard: { key } } })).rejects.toThrow(/needs a private/);
  }
});
