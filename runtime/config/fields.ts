import * as z from "zod/mini";

/** A string with something in it. */
export const text = () => z.string().check(z.minLength(1));

/** A list of such strings. */
export const texts = () => z.array(text());

/** A whole number from 1. */
export const count = () => z.int().check(z.positive());

/** An optional key, with the description that an editor shows for it. */
export const about = <T extends z.ZodMiniType>(description: string, shape: T) =>
  z.optional(shape).check(z.describe(description));
