// Remakes the README's picture: npm run build && npx tsx test/console/screenshots.ts
// Given a folder, it writes every screen there instead, or those named after it: wide and on a phone, light and dark.
import { join } from "node:path";
import { createToolkit, defineSkill } from "toolnexus-gen";
import { launchChromium, PHONE, signIn, WIDE } from "../support/chromium.js";
import { freePort } from "../support/redis.js";
import { OPERATOR_TOKEN, serveDesk } from "./desk.js";

const [folder, ...named] = process.argv.slice(2);
const track = defineSkill({ name: "track", description: "Says where a parcel is.", run: () => "At the depot." });
const carrier = await (await createToolkit({ skills: [track] })).serve("127.0.0.1:0", { a2a: { name: "carrier" } });
const warehouse = { url: `http://127.0.0.1:${await freePort()}/mcp` };
const desk = await serveDesk({ peers: { agents: [carrier.url], config: { mcpServers: { warehouse } } } });
const browser = await launchChromium();

await desk.send("help", "When are you open?", { caller: "mobile-app" });
const failed = await desk.send("export", "Export the refunds of March.", { caller: "call-center" });
await desk.send("import", "Import the carrier's scans of last night.", { caller: "call-center" });
const waiting = await desk.send("help", "Order A-1042 never came. Can I have my money back?");
await desk.send("refund", { order: "B-2210", cents: 12500, payment: 9007199254740993n }, { caller: "call-center" });
await desk.send("pickup", "I want to send two parcels back.", { caller: "mobile-app" });

const click = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

async function trySkill(page) {
  await page
    .getByRole("link", { name: /^refund/ })
    .first()
    .click();
  await page.getByLabel("order", { exact: true }).fill("A-1042");
  await page.getByLabel("cents").fill("4900");
  await page.keyboard.press("Enter");
  await click(page, "Approve");
  await page.getByText("receipt").first().waitFor();
}

async function signOut(page) {
  await click(page, "Sign out");
  await page.getByLabel("Operator token").waitFor();
}

/** Each has its route, a text that shows it has loaded, and what to do then. */
const SCREENS = {
  inbox: ["inbox", "refund_order"],
  edit: ["inbox", "refund_order", (page) => click(page, "Edit")],
  tasks: ["tasks", "Needs approval"],
  empty: ["tasks?state=canceled", "No task fits"],
  task: [`tasks/${waiting}`, "Needs approval", (page) => page.getByText("Arguments and result").click()],
  failed: [`tasks/${failed}`, "The ledger is locked"],
  delete: [`tasks/${failed}`, "The ledger is locked", (page) => click(page, "Delete")],
  audit: ["tasks/audit", /Nothing is recorded|Who/],
  peers: ["peers", "warehouse"],
  try: ["try", "pickup"],
  tried: ["try", "pickup", trySkill],
  "sign-in": ["tasks", "Needs approval", signOut],
};

async function shoot(options, shots) {
  const page = await browser.newPage({ ...options, locale: "en-GB", reducedMotion: "reduce" });
  await page.goto(`${desk.url}/operator/`);
  await signIn(page, OPERATOR_TOKEN);
  for (const [path, [route, text, then]] of shots) {
    await page.goto(`${desk.url}/operator/#/${route}`);
    await page.reload();
    await page.getByText(text).first().waitFor();
    await then?.(page);
    await page.screenshot({ path });
  }
  await page.close();
}

try {
  if (!folder)
    await shoot({ viewport: { width: 1200, height: 800 } }, [["docs/console.png", SCREENS.task.slice(0, 2)]]);
  for (const [size, options] of folder ? Object.entries({ wide: WIDE, phone: PHONE }) : []) {
    for (const colorScheme of ["light", "dark"]) {
      const shots = Object.entries(SCREENS)
        .filter(([name]) => named.length === 0 || named.includes(name))
        .map(([name, screen]) => [join(folder, `${name}-${size}-${colorScheme}.png`), screen]);
      await shoot({ ...options, colorScheme }, shots);
    }
  }
} finally {
  await browser.close();
  await Promise.all([desk.stop(), carrier.stop()]);
}
