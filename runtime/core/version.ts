// The build puts the package's version here.
declare const TOOLNEXUS_VERSION: string | undefined;

/** This package's version, as it is told to peers. */
export const VERSION: string = typeof TOOLNEXUS_VERSION === "string" ? TOOLNEXUS_VERSION : "0.0.0";

/** The `User-Agent` of its requests. */
export const USER_AGENT = `toolnexus-gen/${VERSION}`;
