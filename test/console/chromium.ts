import { chromium } from "playwright-core";

/** Starts the Chromium that `CHROMIUM` names, or Debian's. */
export const launchChromium = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
  });

export const WIDE = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true };

/** Signs in on the screen that asks for it. */
export async function signIn(page, token) {
  await page.getByLabel("Operator token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByLabel("Operator token").waitFor({ state: "detached" });
}
