import type { TaskSummary } from "../data/api.js";
import { Badge, type Tone } from "../ui/badge.js";
import type { IconName } from "../ui/icon.js";

type Shown = TaskSummary["state"] | NonNullable<TaskSummary["waitingFor"]>;

const LOOKS: Record<Shown, [label: string, icon: IconName, tone: Tone]> = {
  submitted: ["Queued", "clock", "neutral"],
  working: ["Working", "spinner", "info"],
  approval: ["Needs approval", "shield", "warning"],
  question: ["Needs input", "question", "warning"],
  "input-required": ["Needs input", "question", "warning"],
  auth: ["Needs sign-in", "person", "warning"],
  "auth-required": ["Needs sign-in", "person", "warning"],
  outage: ["Outage", "paused", "warning"],
  completed: ["Completed", "done", "success"],
  failed: ["Failed", "failed", "danger"],
  rejected: ["Rejected", "banned", "danger"],
  canceled: ["Canceled", "banned", "neutral"],
  unknown: ["Unknown", "info", "neutral"],
};

/** A task's state, or what it waits for. */
export function StateBadge({ task }: { task: TaskSummary }) {
  const [label, icon, tone] = LOOKS[task.waitingFor ?? task.state];
  return (
    <Badge tone={tone} icon={icon}>
      {label}
    </Badge>
  );
}
