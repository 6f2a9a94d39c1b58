import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium, signIn, WIDE } from "../support/chromium.js";
import { OPERATOR_TOKEN, serveDesk } from "./desk.js";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

/**
 * Opens `url` in a browser profile of its own, and signs in unless `token` is `null`. The rest are Playwright's options.
 * The test fails if the page throws, breaks its Content-Security-Policy, opens an alert or asks another origin.
 */
export async function openPage(url, { token = OPERATOR_TOKEN, ...options } = {}) {
  const context = await browser.newContext({ ...WIDE, ...options });
  context.setDefaultTimeout(20_000);
  const faults = [];
  context.on("weberror", (failure) => faults.push(failure.error().stack));
  context.on("dialog", (dialog) => faults.push(`A dialog: ${dialog.message()}`) && dialog.dismiss());
  context.on("console", (line) => /Content.Security.Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  context.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  if (token !== null) await signIn(page, token);
  return page;
}

/** The desk of desk.ts, until the test ends. `open(route, options)` gives a page of its console. */
export async function testDesk(options) {
  const desk = await serveDesk(options);
  onTestFinished(desk.stop);
  return { ...desk, open: (route = "", more = {}) => openPage(`${desk.url}/operator/#/${route}`, more) };
}

/** Waits until `text` is in `scope`, a page or a locator. */
export const sees = (scope, text) => scope.getByText(text).first().waitFor();

/** Presses the button with exactly this name. */
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
