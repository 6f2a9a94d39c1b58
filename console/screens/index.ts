import type { Screen } from "../shell/screen.js";

/** The navigation, in order. The console opens on the first. */
export const SCREENS: Screen[] = [];
