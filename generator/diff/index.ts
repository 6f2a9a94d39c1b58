export type { Change } from "./change.js";
export { type DiffOptions, diffContracts } from "./contracts.js";
