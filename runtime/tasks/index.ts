export type { ArtifactOptions, AskOptions, Content, TaskContext, TaskEnding, TaskHandler } from "./context.js";
export { defineSkill, type SkillDefinition } from "./define-skill.js";
export type { ChatProfile, ShowTools, TaskEnd, TaskOptions } from "./options.js";
export type { TaskApproval } from "./service.js";
export type { SharedStore, StoreOption } from "./stores/backend.js";
export { FileTaskStore, type FileTaskStoreOptions } from "./stores/file.js";
export { MemoryTaskStore, type MemoryTaskStoreOptions } from "./stores/memory.js";
export type { ListPlace, StoredTask, StoreQuery, TaskMatches, TaskStore } from "./stores/store.js";
export type { ActionOptions } from "./trail.js";
