import { createOperatorClient } from "../../runtime/server/operator/generated/operator.js";
import { authHeaders } from "../session.js";

export type * from "../../runtime/server/operator/generated/operator.js";

/** The operator's API, beside the page. The screens do their own retrying, and say so. */
export const api = createOperatorClient({
  url: new URL("api", document.baseURI).href,
  headers: authHeaders,
  retries: 0,
});
