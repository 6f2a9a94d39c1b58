// The lists of all callers' tasks, and the operator's scripts. The keys, after the prefix:
//
//   all:<state>, all:<state>:<skill>  task ids by the time of their status
//   inbox:approval, inbox:question    the same for those that wait for a person
//   changed                           names the latest write to any task
//   indexed                           there once the tasks of earlier versions are in these lists
//   audit:<name>                      a log of what operators did, newest first
//   call:<id>                         hash: the json and the answer of a call that waits, while its node holds it
//   calls                             the ids of those with no answer, in the order in which they came

import { TASK_STATES } from "../../../client/task-state.js";
import { isFinal } from "../../../protocols/a2a/model.js";
import { LOG_LENGTH } from "../search.js";
import { DAY } from "../store.js";

/** Needs `prefix` and `call`. */
export const LISTS = `
local function listsOf(state, skill)
  local all = prefix .. "all:" .. state
  return { all, skill and skill ~= "" and all .. ":" .. skill or nil }
end

local function unlist(id, state, skill)
  for _, key in ipairs(listsOf(state, skill)) do call("ZREM", key, id) end
end

local function leaveInbox(id)
  call("ZREM", prefix .. "inbox:approval", id)
  call("ZREM", prefix .. "inbox:question", id)
end

-- A paused task that is working and not held waits for the end of an outage.
local function enterInbox(id, state, held, at)
  if held or state ~= "working" then call("ZADD", prefix .. (held and "inbox:approval" or "inbox:question"), at, id) end
end

-- An ended task gives its maxAge, and the time before which its list has only tasks that have expired.
local function enlist(id, revision, state, skill, at, maxAge, expired)
  for _, key in ipairs(listsOf(state, skill)) do
    call("ZADD", key, at, id)
    if maxAge then
      call("ZREMRANGEBYSCORE", key, 0, expired)
      call("PEXPIRE", key, maxAge)
    end
  end
  call("SET", prefix .. "changed", id .. "." .. revision, "PX", maxAge or ${DAY})
end
`;

const STATES = `
local states = { ${TASK_STATES.map((state) => `"${state}"`).join(", ")} }
local isFinal = { ${TASK_STATES.filter(isFinal)
  .map((state) => `${state} = true`)
  .join(", ")} }
local function scan(cursor, kind)
  return unpack(call("SCAN", cursor, "MATCH", string.gsub(prefix, "%*", "\\\\*") .. kind .. ":*", "COUNT", 1000))
end
`;

// Gives the count of each state, and the head of each list that is wanted. `owner` has a first letter where it is given.
const search = `${STATES}
local owner, context, skill, wanted, after, before, cursor, limit, expired = unpack(ARGV, 3)
local counts, found, both = {}, {}, prefix .. "search"
for i, state in ipairs(states) do
  local keys = {}
  if owner ~= "" then keys[1] = prefix .. "state:" .. state .. ":" .. string.sub(owner, 2) end
  if owner == "" or skill ~= "" then keys[#keys + 1] = table.remove(listsOf(state, skill)) end
  if context ~= "" then keys[#keys + 1] = prefix .. "context:" .. context end
  local key = keys[1]
  if #keys > 1 then
    key = both
    keys[#keys + 1], keys[#keys + 2] = "AGGREGATE", "MAX"
    call("ZINTERSTORE", both, #keys - 2, unpack(keys))
  end
  local from = isFinal[state] and tonumber(expired) > tonumber(after) and expired or after
  counts[i] = call("ZCOUNT", key, from, before)
  if string.find(wanted, " " .. state .. " ", 1, true) then
    local count = limit + call("ZCOUNT", key, cursor, cursor)
    found[#found + 1] = call("ZREVRANGEBYSCORE", key, cursor, from, "WITHSCORES", "LIMIT", 0, count)
  end
  if key == both then call("DEL", both) end
end
return { counts, found }
`;

const counts = `${STATES}
local counts, unfinished = {}, 0
for i, state in ipairs(states) do
  counts[i] = call("ZCOUNT", prefix .. "all:" .. state, isFinal[state] and ARGV[3] or 0, "+inf")
  if not isFinal[state] then unfinished = unfinished + counts[i] end
end
local queued = call("SCARD", prefix .. "queued")
local running = math.max(0, unfinished - queued - call("ZCARD", prefix .. "paused"))
local waiting = call("ZCARD", prefix .. "inbox:approval") + call("ZCARD", prefix .. "inbox:question")
return { counts, queued, running, waiting, call("GET", prefix .. "changed") or "" }
`;

const waiting = `
local cursor, limit = unpack(ARGV, 3)
local total, found = 0, {}
for i = 5, #ARGV do
  local key = prefix .. "inbox:" .. ARGV[i]
  local count = limit + call("ZCOUNT", key, cursor, cursor)
  total = total + call("ZCARD", key)
  found[#found + 1] = call("ZRANGEBYSCORE", key, cursor, "+inf", "WITHSCORES", "LIMIT", 0, count)
end
return { total, found }
`;

// One step of listing the tasks that a node of an earlier version wrote. Gives the next cursor, and how many it found.
const reindex = `${STATES}
local maxAge, expired = unpack(ARGV, 4)
local cursor, keys = scan(ARGV[3], "task")
local mended = 0
for _, key in ipairs(keys) do
  local id = string.sub(key, #prefix + 6)
  local revision, state, skill, at, phase = unpack(call("HMGET", key, "revision", "state", "skill", "at", "phase"))
  local isKept = state and (phase ~= "ended" or tonumber(at) > tonumber(expired))
  if isKept and tonumber(call("ZSCORE", prefix .. "all:" .. state, id) or -1) ~= tonumber(at) then
    mended = mended + 1
    for _, other in ipairs(states) do unlist(id, other, skill) end
    enlist(id, revision, state, skill, at, phase == "ended" and maxAge, expired)
    leaveInbox(id)
    if phase == "paused" then enterInbox(id, state, call("SISMEMBER", prefix .. "held", id) == 1, at) end
  end
end
if cursor == "0" then call("SET", prefix .. "indexed", 1, "PX", maxAge) end
return { cursor, mended }
`;

const indexed = `return call("EXISTS", prefix .. "indexed")`;

const remove = `
local id, maxAge, expired = unpack(ARGV, 3)
local key = prefix .. "task:" .. id
local state, phase, owner, context = unpack(call("HMGET", key, "state", "phase", "owner", "context"))
if not state then return 1 end
if phase ~= "ended" then return 0 end
forget(id)
call("DEL", key)
call("HDEL", prefix .. "undelivered", id)
call("LREM", prefix .. "behind:" .. owner, 0, id)
countOut("task:" .. id)
for _, list in ipairs({ prefix .. "state:" .. state .. ":" .. owner, prefix .. "context:" .. context }) do
  for _, old in ipairs(call("ZRANGEBYSCORE", list, 0, expired)) do
    if call("EXISTS", prefix .. "task:" .. old) == 0 then call("ZREM", list, old) end
  end
end
call("SET", prefix .. "changed", id, "PX", maxAge)
return 1
`;

// With no `version`, it only deletes. A new token tells each node that what it has read of the conversation is void.
const replaceConversation = `
local context, id, version, token, state, messages, weight = unpack(ARGV, 3)
if call("EXISTS", prefix .. "turns:" .. context) == 1 then return 0 end
local chat, said = prefix .. "chat:" .. id, prefix .. "said:" .. id
local stored, owner = unpack(call("HMGET", chat, "version", "owner"))
if version and stored ~= version then return 0 end
local left = call("PTTL", chat)
call("DEL", chat, said)
if not version then
  countOut("chat:" .. id)
  return 1
end
call("HSET", chat, "version", version + 1, "state", state, "token", token, "weight", weight, "bytes", #messages, "save:1", token)
if owner then call("HSET", chat, "owner", owner) end
call("RPUSH", said, messages)
if left > 0 then
  call("PEXPIRE", chat, left)
  call("PEXPIRE", said, left)
end
return 1
`;

// One step of deleting a caller's conversations, but for those that it has begun to use again.
const removeConversations = `${STATES}
local owner, start = unpack(ARGV, 4)
local cursor, keys = scan(ARGV[3], "chat")
local removed = 0
for _, key in ipairs(keys) do
  local id = string.sub(key, #prefix + 6)
  local isOwn = string.sub(id, 1, #start) == start or call("HGET", key, "owner") == owner
  if isOwn and call("EXISTS", prefix .. "turns:" .. id) == 0 then
    removed = removed + 1
    call("DEL", key, prefix .. "said:" .. id)
    countOut("chat:" .. id)
  end
end
return { cursor, removed }
`;

const appendLog = `
local key = prefix .. "audit:" .. ARGV[3]
call("LPUSH", key, ARGV[4])
call("LTRIM", key, 0, ${LOG_LENGTH - 1})
`;

const readLog = `return call("LRANGE", prefix .. "audit:" .. ARGV[3], 0, -1)`;

/** A call outlasts its node by this long. */
const CALL_LEASE_MS = 8000;

// Gives the answer, or 0 where the call is not there and no `json` was given.
const holdCall = `
local id, json = unpack(ARGV, 3)
local key, calls = prefix .. "call:" .. id, prefix .. "calls"
if json and call("HSETNX", key, "json", json) == 1 then
  call("ZADD", calls, (call("ZRANGE", calls, -1, -1, "WITHSCORES")[2] or 0) + 1, id)
end
if call("PEXPIRE", key, ${CALL_LEASE_MS}) == 0 then return 0 end
call("PEXPIRE", calls, ${CALL_LEASE_MS})
return call("HGET", key, "answer")
`;

const releaseCall = `
call("DEL", prefix .. "call:" .. ARGV[3])
call("ZREM", prefix .. "calls", ARGV[3])
`;

const listCalls = `
local calls, found = prefix .. "calls", {}
for _, id in ipairs(call("ZRANGE", calls, 0, ARGV[3] - 1)) do
  local json = call("HGET", prefix .. "call:" .. id, "json")
  if json then found[#found + 1] = json else call("ZREM", calls, id) end
end
return { call("ZCARD", calls), found }
`;

const findCall = `return call("HGET", prefix .. "call:" .. ARGV[3], "json")`;

const answerCall = `
local id, answer = unpack(ARGV, 3)
local key = prefix .. "call:" .. id
call("ZREM", prefix .. "calls", id)
return call("EXISTS", key) == 1 and call("HSETNX", key, "answer", answer) or 0
`;

/** The scripts, by name. */
export const ADMIN_SCRIPTS = {
  search,
  counts,
  waiting,
  reindex,
  indexed,
  remove,
  replaceConversation,
  removeConversations,
  appendLog,
  readLog,
  holdCall,
  releaseCall,
  listCalls,
  findCall,
  answerCall,
};

/** What each answers. Counts are in the order of `TASK_STATES`. */
export interface AdminReplies {
  search: [counts: number[], idsAndTimes: string[][]];
  counts: [counts: number[], queued: number, running: number, waiting: number, version: string];
  waiting: [total: number, idsAndTimes: string[][]];
  reindex: [cursor: string, mended: number];
  indexed: 0 | 1;
  remove: 0 | 1;
  replaceConversation: 0 | 1;
  removeConversations: [cursor: string, removed: number];
  appendLog: null;
  readLog: string[];
  holdCall: string | null | 0;
  releaseCall: null;
  listCalls: [total: number, calls: string[]];
  findCall: string | null;
  answerCall: 0 | 1;
}
