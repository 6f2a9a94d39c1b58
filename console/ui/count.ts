/** A number with its thousands apart. */
export const digits = (count: number) => count.toLocaleString("en");

/** Such as `1 task` or `1,200 tasks`. */
export const counted = (count: number, noun: string) => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;
