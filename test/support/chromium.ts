import { spawnSync } from "node:child_process";
import { chromium } from "playwright-core";

/** The Chromium that `CHROMIUM` names, or the one on the PATH. Empty where there is none. */
export const chromiumPath =
  process.env.CHROMIUM ?? spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout?.trim();

export const launchChromium = () =>
  chromium.launch({
    executablePath: chromiumPath,
    args: ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
  });

export const WIDE = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true };

/** Signs in on the console's screen that asks for it. */
export async function signIn(page, token) {
  await page.getByLabel("Operator token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByLabel("Operator token").waitFor({ state: "detached" });
}
