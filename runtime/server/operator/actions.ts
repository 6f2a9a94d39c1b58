import { oneLine } from "../../core/text.js";
import type { LoggedAction } from "./generated/operator.js";
import type { OperatedServer } from "./mount.js";

/** Records what an operator does outside any task: in the task store, or where there is none in the toolkit's log. */
export async function recordAction(
  { service, toolkit }: Pick<OperatedServer, "service" | "toolkit">,
  { by, action, subject }: Omit<LoggedAction, "at">,
): Promise<void> {
  const entry: LoggedAction = { at: new Date().toISOString(), by, action, subject: oneLine(subject, 200) };
  if (service) await service.operate(({ backend }) => backend.admin.appendLog("actions", entry));
  else toolkit.log.report(`Operator ${oneLine(by, 100)} at ${entry.at}: ${action} ${entry.subject}`);
}
