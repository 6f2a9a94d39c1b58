import { hideCredentials } from "./credentials.js";
import { isSecretName, type Secrets } from "./secrets.js";
import type { OnWire, WireEvent } from "./wire.js";

const MAX_SHOWN = 60_000;
/** How much is dropped at a cut in a text, which may have fallen inside a secret. */
export const LONGEST_SECRET = 4096;
/** How much of a body is worth keeping for an event. */
export const MAX_WIRE_TEXT = MAX_SHOWN + LONGEST_SECRET;
// The fields of OAuth that are secret under names that do not say so.
const GRANT = /((?:(?:^|[?&])(?:code|code_verifier|device_code)=)|"device_code"\s*:\s*")[^&"\s]+/g;

/** What a transport reports its traffic to. It hides the secrets from `listener`. */
export function wireTap(listener: OnWire, secrets: Secrets): OnWire {
  const hide = (text: string) => {
    const hidden = hideCredentials(secrets.redact(text.slice(0, MAX_WIRE_TEXT))).replace(GRANT, "$1[redacted]");
    // A cut may fall inside a secret, which is then not recognised.
    return text.length < MAX_WIRE_TEXT ? hidden : `${hidden.slice(0, -LONGEST_SECRET)}…`;
  };
  const header = ([name, value]: [string, string]) => [
    name,
    isSecretName(name) && name !== "www-authenticate" ? "[redacted]" : hide(value),
  ];
  return ({ target, headers, body, ...rest }) => {
    const event: WireEvent = { ...rest, target: hide(target) };
    if (headers) event.headers = Object.fromEntries(Object.entries(headers).map(header));
    if (body) event.body = hide(body);
    (async () => listener(event))().catch(() => {});
  };
}
