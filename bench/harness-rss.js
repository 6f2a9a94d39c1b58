// Preloaded into a measured process: writes its peak resident size, in kilobytes, as it exits.
const { writeFileSync } = process.getBuiltinModule("node:fs");
const file = process.env.BENCH_RSS;
process.on("exit", () => writeFileSync(file, String(process.resourceUsage().maxRSS)));
