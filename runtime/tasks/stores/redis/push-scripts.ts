// The scripts for push state. The keys, after the prefix:
//
//   task:<id>   also has: push, the state's JSON and then a line for each notice since; pushWrites, which counts the
//               changes of that; and pusher, the node that is sending its notifications
//   notices     the tasks that have a notice to send, by when

/** For `replace`, where `id` and `key` are the task's. Nothing parses the state, so a notice is only appended. */
export const ADD_NOTICE = `
local push = notice ~= "" and call("HGET", key, "push")
if push then
  call("HSET", key, "push", push .. "\\n" .. notice)
  call("HINCRBY", key, "pushWrites", 1)
  call("ZADD", prefix .. "notices", 0, id)
end
`;

const readPush = `return call("HMGET", prefix .. "task:" .. ARGV[3], "push", "pushWrites")`;

const writePush = `
local id, writes, json, dueAt, release = unpack(ARGV, 3)
local key = prefix .. "task:" .. id
local revision, known, pusher = unpack(call("HMGET", key, "revision", "pushWrites", "pusher"))
if revision then
  if (known or "") ~= writes then return 0 end
  call("HINCRBY", key, "pushWrites", 1)
  if json == "" then call("HDEL", key, "push") else call("HSET", key, "push", json) end
  if release == "1" and pusher == node then call("HDEL", key, "pusher") end
end
if revision and dueAt ~= "" then call("ZADD", prefix .. "notices", dueAt, id) else call("ZREM", prefix .. "notices", id) end
return 1
`;

// One node at a time sends for a task, which keeps its notifications in order. It keeps the task while it is alive.
const takePush = `
local only, now, mayTakeOver = unpack(ARGV, 3)
local notices, ids, taken = prefix .. "notices", {}, {}
if only == "" then
  ids = call("ZRANGEBYSCORE", notices, 0, now)
elseif tonumber(call("ZSCORE", notices, only) or now + 1) <= tonumber(now) then
  ids = { only }
end
for _, id in ipairs(ids) do
  local key = prefix .. "task:" .. id
  local revision, pusher = unpack(call("HMGET", key, "revision", "pusher"))
  if not revision then
    call("ZREM", notices, id)
  elseif not pusher or pusher == node or (mayTakeOver == "1" and call("EXISTS", prefix .. "node:" .. pusher) == 0) then
    if pusher ~= node then call("HSET", key, "pusher", node) end
    taken[#taken + 1] = id
  end
end
return taken
`;

/** The scripts' bodies, by name. */
export const PUSH_SCRIPTS = { readPush, writePush, takePush };

/** What each of them answers. */
export interface PushReplies {
  readPush: [lines: string | null, writes: string | null];
  /** 0 where the state has changed since it was read. */
  writePush: 0 | 1;
  takePush: string[];
}
