// What counts as a secret in text that the user wrote. No rule can be sure, so each leans towards hiding.
import { isSecretName } from "../../runtime/core/secrets.js";

const ABOUT_A_SECRET =
  /^-*(no|skip|disable|enable|use|max)[-_]|author(?!i[sz])|keyword|(file|path|dir|type|mode|method|provider|url|uri|endpoint|host|header|name|timeout|ttl|enabled|scopes?|env|var)$/i;
const PLAIN_VALUE = /^(true|false|yes|no|on|off|none|latest|oauth2?|\d{1,3}|(\.{1,2}|~)[\\/].*)$/i;
// Headers that select or describe, and let nobody in.
const HARMLESS_HEADER =
  /^(accept.*|content-.*|user-agent|origin|referer|prefer|cache-control)$|(^|[-_])(version|beta|tenant|org|organi[sz]ation|project|workspace|team|region|env|environment|locale|language|timezone|mode|format|toolsets|tools|source|title|(client|app)[-_]name)([-_]id)?$/i;
const ISSUED =
  /^((sk|rk|pk|xox.|xapp|glpat|tvly|pplx)[-_]|(gh[pousr]|github_pat|ntn|secret|hf|npm|sbp|lin_api|figd)_|AKIA|AIza|eyJ)/;

/** Whether what stands under this header, variable, flag or query key is a secret, going by the name. */
export function isNamedSecret(name: string, value: string): boolean {
  if (!(isSecretName(name) || /(^|[-_])(pass|pw|jwt)$/i.test(name)) || ABOUT_A_SECRET.test(name)) return false;
  return value !== "" && !PLAIN_VALUE.test(value);
}

function hasMixedRun(text: string, length: number): boolean {
  return text.split(/[^A-Za-z\d]/).some((run) => run.length >= length && /\d/.test(run) && /\D/.test(run));
}

/** Whether a word has the prefix of a well-known issuer of keys. */
export function isIssuedKey(word: string): boolean {
  return word.length >= 16 && ISSUED.test(word) && /[A-Z\d]/.test(word);
}

/** Whether a word is a secret wherever it stands: an issued key, or a long run of letters and digits. */
export function isToken(word: string): boolean {
  return isIssuedKey(word) || hasMixedRun(word, 20);
}

/** Whether the whole value of a header, a variable or a query key looks like a secret, whatever its name. */
export function isOpaque(value: string): boolean {
  if (!/^\w[\w+=%-]*$/.test(value)) return false;
  return isToken(value) || (value.length >= 12 && hasMixedRun(value, 6)) || /secret|passw/i.test(value);
}

/** Whether a header may hold a secret. Most that users write do, and under any name, so all but a known few count. */
export function isPrivateHeader(name: string, value: string): boolean {
  return !HARMLESS_HEADER.test(name) && !PLAIN_VALUE.test(value);
}

/** Whether a value is made as passwords are: one word of letters, with digits or signs among them. */
export function isPasswordLike(value: string): boolean {
  return /^[^\s/\\:.,{]{8,}$/.test(value) && /[a-z]/i.test(value) && (hasMixedRun(value, 7) || /[!@#$%^&]/.test(value));
}
