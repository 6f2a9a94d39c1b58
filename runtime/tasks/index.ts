export type { ArtifactOptions, AskOptions, Content, TaskContext, TaskEnding, TaskHandler } from "./context.js";
export { defineSkill, type SkillDefinition } from "./define-skill.js";
export type { TaskEnd, TaskOptions } from "./options.js";
export type { TaskApproval } from "./service.js";
