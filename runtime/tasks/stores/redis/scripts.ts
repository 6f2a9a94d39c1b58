// Every change in Redis is one of these scripts, so none can be seen or left half done. The keys, after the prefix:
//
//   task:<id>             hash: json, revision, seq, state, at, phase, owner, context, message, starts, holder, token,
//                         watchers, skill. `revision` fences writers, `seq` numbers what watchers are told, and `token`
//                         names the last write, so that one whose answer was lost can be sent again.
//   log:<id>              what the task's run has published since `json`
//   message:<key>         the task that a caller's message started
//   turns:<context>       a conversation's runnable tasks, of which only the first has a job
//   state:<state>:<owner> and context:<context>, task ids by the time of their status, for lists
//   queued, paused, held  the tasks that wait for a node, for an answer (by deadline), and for an approval
//   outbox                jobs that BullMQ may not have yet
//   node:<id>             there while a node is alive; also the channel on which it hears of its tasks
//   offer:<what>          there while some node has a skill, or an `onTask`, and a little longer
//   undelivered           hash: the ended tasks that `onTask` has yet to finish with, and the node that is to call it
//   unnamed               hash: the fingerprint and the node of an agent that has no name
//   chat:<id>, said:<id>  a conversation's version, state and size, and its messages

import type { AdmissionLimit } from "../backend.js";
import { ADMIN_SCRIPTS, type AdminReplies, LISTS } from "./admin-scripts.js";
import { ADD_NOTICE, PUSH_SCRIPTS, type PushReplies } from "./push-scripts.js";
import { RETENTION } from "./retention.js";
import { SHARES } from "./shares.js";

const PRELUDE = `
local prefix, node = ARGV[1], ARGV[2]
local call = redis.call

${SHARES}
${LISTS}
${RETENTION}
local function tell(nodes, id, seq, revision, updates)
  for other in string.gmatch(nodes or "", "%S+") do
    if other ~= node then
      call("PUBLISH", prefix .. "node:" .. other, '["' .. id .. '",' .. seq .. "," .. revision .. "," .. updates .. "]")
    end
  end
end

local function listInContext(context, id, at, keep)
  local key = prefix .. "context:" .. context
  if call("ZADD", key, at, id) == 1 and call("ZCARD", key) > 1 then
    local oldest = call("ZRANGE", key, 0, 0)[1]
    if call("EXISTS", prefix .. "task:" .. oldest) == 0 then call("ZREM", key, oldest) end
  end
  if call("PTTL", key) < tonumber(keep) then call("PEXPIRE", key, keep) end
end
`;

const create = `
local id, json, push, skill, owner, context, message, at, watch, bytes, limits, maxAge = unpack(ARGV, 3)
local earlier = call("GET", prefix .. "message:" .. message)
if earlier and call("EXISTS", prefix .. "task:" .. earlier) == 1 then return { "known", earlier } end
local refusal = admit(owner, bytes, cjson.decode(limits), at)
if refusal then return { refusal } end
call("HSET", prefix .. "task:" .. id, "json", json, "revision", 1, "seq", 0, "state", "submitted", "at", at, "skill", skill,
  "phase", "runnable", "owner", owner, "context", context, "message", message, "watchers", watch == "1" and node or "")
if push ~= "" then call("HSET", prefix .. "task:" .. id, "push", push) end
call("SET", prefix .. "message:" .. message, id)
recount(id, owner, "runnable", bytes)
call("SADD", prefix .. "queued", id)
call("ZADD", prefix .. "state:submitted:" .. owner, at, id)
enlist(id, 1, "submitted", skill, at)
listInContext(context, id, at, maxAge)
return { "created", call("RPUSH", prefix .. "turns:" .. context, id) == 1 and enqueue(owner, at, id) or nil }
`;

const read = `
local id, watch = unpack(ARGV, 3)
local key = prefix .. "task:" .. id
local json, revision, seq, starts, phase, watchers =
  unpack(call("HMGET", key, "json", "revision", "seq", "starts", "phase", "watchers"))
if not json then return nil end
if watch == "1" and phase ~= "ended" and not string.find(watchers, node, 1, true) then
  call("HSET", key, "watchers", watchers .. " " .. node)
end
return { json, revision, starts or "0", seq, call("LRANGE", prefix .. "log:" .. id, 0, -1) }
`;

// A holder keeps its task for as long as it is alive, even if BullMQ's lock ran out while Redis was away.
// A task that weighs more than `room` is only measured, so that the node can make room for it first.
// A node takes a task whose skill it lacks only once no node has that skill, and then fails it.
const claim = `
local id, token, mayTakeOver, skills, room = unpack(ARGV, 3)
local key = prefix .. "task:" .. id
local revision, starts, phase, holder, last, state, owner, context, at, skill = unpack(call("HMGET", key,
  "revision", "starts", "phase", "holder", "token", "state", "owner", "context", "at", "skill"))
if phase ~= "runnable" or call("LINDEX", prefix .. "turns:" .. context, 0) ~= id then return "gone" end
if last == token then return { call("HGET", key, "json"), revision, starts } end
if holder and holder ~= node and (mayTakeOver ~= "1" or call("EXISTS", prefix .. "node:" .. holder) == 1) then
  return "held"
end
if skills ~= "*" and skill and skill ~= "" and not string.find(skills, " " .. skill .. " ", 1, true) then
  if mayTakeOver ~= "1" or call("EXISTS", prefix .. "offer:" .. skill) == 1 then return "unfit" end
end
local bytes = tonumber(string.match(call("HGET", prefix .. "sizes", id) or "", "%d+") or call("HSTRLEN", key, "json"))
if bytes > tonumber(room) then return { bytes, owner } end
revision, starts = tostring(revision + 1), tostring((starts or 0) + 1)
call("HSET", key, "revision", revision, "starts", starts, "holder", node, "token", token, "state", "working")
call("SREM", prefix .. "queued", id)
if state ~= "working" then
  call("ZREM", prefix .. "state:" .. state .. ":" .. owner, id)
  call("ZADD", prefix .. "state:working:" .. owner, at, id)
  unlist(id, state, skill)
  enlist(id, revision, "working", skill, at)
end
if holder then
  call("DEL", prefix .. "log:" .. id)
  tell(holder, id, 0, revision, "[]")
end
return { call("HGET", key, "json"), revision, starts }
`;

const append = `
local id, expected, token, updates, summary = unpack(ARGV, 3)
local key, log = prefix .. "task:" .. id, prefix .. "log:" .. id
local revision, seq, last, watchers = unpack(call("HMGET", key, "revision", "seq", "token", "watchers"))
if revision ~= expected then return nil end
if last == token then return tonumber(seq) end
seq = seq + 1
call("HSET", key, "seq", seq, "token", token)
if summary ~= "" then call("DEL", log) end
call("RPUSH", log, summary ~= "" and summary or updates)
tell(watchers, id, seq, revision, updates)
return seq
`;

const replace = `
local id, next, token, json, updates, notice, state, at, phase, starts, pausedUntil, held, skill, undelivered, maxAge, keep,
  expired, bytes, maxBytes = unpack(ARGV, 3)
local key = prefix .. "task:" .. id
local revision, seq, last, was, wasPhase, owner, context, message, holder, watchers, wasSkill = unpack(call("HMGET", key,
  "revision", "seq", "token", "state", "phase", "owner", "context", "message", "holder", "watchers", "skill"))
if revision == next and last == token then return { tonumber(seq) } end
if not revision or revision + 1 ~= tonumber(next) then return nil end
seq = seq + 1
call("HSET", key, "json", json, "revision", next, "seq", seq, "token", token, "state", state, "at", at,
  "phase", phase, "starts", starts, "skill", skill)
${ADD_NOTICE}
if holder then
  call("HDEL", key, "holder")
  call("DEL", prefix .. "log:" .. id)
else
  call("SREM", prefix .. "queued", id)
end
recount(id, owner, phase, bytes)
local listed = prefix .. "state:" .. state .. ":" .. owner
call("ZREM", prefix .. "state:" .. was .. ":" .. owner, id)
call("ZADD", listed, at, id)
listInContext(context, id, at, keep)
unlist(id, was, wasSkill)
enlist(id, next, state, skill, at, phase == "ended" and maxAge, expired)
if wasPhase == "ended" then
  call("PERSIST", key)
  call("PERSIST", prefix .. "message:" .. message)
  call("HDEL", prefix .. "undelivered", id)
  countOut("task:" .. id)
elseif wasPhase == "paused" then
  leaveInbox(id)
  call("ZREM", prefix .. "paused", id)
  call("SREM", prefix .. "held", id)
end
if phase == "paused" then
  call("ZADD", prefix .. "paused", pausedUntil, id)
  if held == "1" then call("SADD", prefix .. "held", id) end
  enterInbox(id, state, held == "1", at)
elseif phase == "ended" then
  if undelivered == "1" or call("EXISTS", prefix .. "offer:onTask") == 1 then
    call("HSET", prefix .. "undelivered", id, undelivered == "1" and node or "")
  else
    call("PEXPIRE", key, maxAge)
  end
  call("PEXPIRE", prefix .. "message:" .. message, maxAge)
  call("ZREMRANGEBYSCORE", listed, 0, expired)
  call("PEXPIRE", listed, maxAge)
  retain("task:" .. id, owner, #json, at, maxAge, maxBytes)
end
local turns, due = prefix .. "turns:" .. context, nil
if phase == "runnable" then
  call("SADD", prefix .. "queued", id)
  -- One that was queued already has its job, or its place behind another task.
  if holder or (wasPhase ~= "runnable" and call("RPUSH", turns, id) == 1) then due = id end
elseif wasPhase == "runnable" then
  local wasFirst = call("LINDEX", turns, 0) == id
  call("LREM", turns, 1, id)
  due = wasFirst and call("LINDEX", turns, 0)
end
if holder and not string.find(watchers, holder, 1, true) then watchers = watchers .. " " .. holder end
tell(watchers, id, seq, next, updates)
return { seq, enqueue(owner, at, due, phase ~= "runnable" and id) or nil }
`;

const wrote = `
local id, token = unpack(ARGV, 3)
local seq, last = unpack(call("HMGET", prefix .. "task:" .. id, "seq", "token"))
return last == token and { tonumber(seq) } or nil
`;

const missing = `
local found = {}
for id in string.gmatch(ARGV[3], "%S+") do
  if call("EXISTS", prefix .. "task:" .. id) == 0 then found[#found + 1] = id end
end
return found
`;

// An end is this node's to deliver if its own node has died or had no `onTask`, or if it is this node's and overdue.
const undelivered = `
local mayTakeOver, overdue = unpack(ARGV, 3)
local key, due = prefix .. "undelivered", {}
local all = call("HGETALL", key)
for i = 1, #all, 2 do
  local id, holder = all[i], all[i + 1]
  if holder == node then
    if tonumber(call("HGET", prefix .. "task:" .. id, "at") or 0) < tonumber(overdue) then due[#due + 1] = id end
  elseif holder == "" or (mayTakeOver == "1" and call("EXISTS", prefix .. "node:" .. holder) == 0) then
    call("HSET", key, id, node)
    due[#due + 1] = id
  end
end
return due
`;

const delivered = `
local id, maxAge, now, revision = unpack(ARGV, 3)
local key = prefix .. "task:" .. id
if revision ~= "" and tonumber(revision) < tonumber(call("HGET", key, "revision") or 0) then return nil end
if call("HDEL", prefix .. "undelivered", id) == 0 then return nil end
call("PEXPIRE", key, string.format("%d", (call("HGET", key, "at") or 0) + maxAge - now))
`;

const offered = `return call("EXISTS", prefix .. "offer:" .. ARGV[3])`;

// Whether the last node still runs is told by its listening, which ends with its process, so a restart need not wait.
const occupy = `
local key = prefix .. "unnamed"
local fingerprint, holder = unpack(call("HMGET", key, "fingerprint", "node"))
if fingerprint and fingerprint ~= ARGV[3] then return "other" end
if holder and call("PUBSUB", "NUMSUB", prefix .. "node:" .. holder)[2] > 0 then return "running" end
call("HSET", key, "fingerprint", ARGV[3], "node", node)
`;

const listByContext = `
local context, after, state = unpack(ARGV, 3)
local listed, found = call("ZRANGEBYSCORE", prefix .. "context:" .. context, after, "+inf", "WITHSCORES"), {}
for i = 1, #listed, 2 do
  local now = call("HGET", prefix .. "task:" .. listed[i], "state")
  if now and (state == "" or state == now) then
    found[#found + 1] = listed[i]
    found[#found + 1] = listed[i + 1]
  end
end
return { #found / 2, { found } }
`;

const paused = `
local which, now = unpack(ARGV, 3)
if which == "held" then return call("SMEMBERS", prefix .. "held") end
return call("ZRANGEBYSCORE", prefix .. "paused", 0, now, "LIMIT", 0, 1000)
`;

const beat = `
local lifetime, overdue, added, offers, offerLifetime, concurrency, each = unpack(ARGV, 3)
countOutExpired(overdue, 1000)
if lifetime == "0" then call("DEL", prefix .. "node:" .. node) else call("SET", prefix .. "node:" .. node, 1, "PX", lifetime) end
for what in string.gmatch(offers or "", "%S+") do call("SET", prefix .. "offer:" .. what, 1, "PX", offerLifetime) end
if concurrency then shareSlots(concurrency, each) end
for job in string.gmatch(added, "%S+") do call("ZREM", prefix .. "outbox", job) end
return call("ZRANGEBYSCORE", prefix .. "outbox", 0, overdue, "LIMIT", 0, 1000)
`;

// The token of a node's last known save shows that Redis has the same history: an expiry or a failover may have changed it.
const readConversation = `
local id, count, token = unpack(ARGV, 3)
local chat, said = prefix .. "chat:" .. id, prefix .. "said:" .. id
local version, state, known = unpack(call("HMGET", chat, "version", "state", "save:" .. count))
if not version then return nil end
local from = known == token and tonumber(count) or 0
local saves = call("LRANGE", said, from, -1)
return { version, state, saves, from, call("HGET", chat, "save:" .. (from + #saves)) or "" }
`;

const saveConversation = `
local task, expected, token, id, base, state, messages, weight, maxWeight, now, maxAge, maxBytes = unpack(ARGV, 3)
local revision, owner = unpack(call("HMGET", prefix .. "task:" .. task, "revision", "owner"))
if revision ~= expected then return nil end
local chat, said = prefix .. "chat:" .. id, prefix .. "said:" .. id
local version, last, held = unpack(call("HMGET", chat, "version", "token", "weight"))
if last == token then return 1 end
if (version or "0") ~= base then return 0 end
weight = (held or 0) + weight
if weight > tonumber(maxWeight) then return { weight } end
call("HSET", chat, "version", base + 1, "state", state, "token", token, "weight", weight, "owner", owner)
if messages ~= "[]" then call("HSET", chat, "save:" .. call("RPUSH", said, messages), token) end
call("PEXPIRE", chat, maxAge)
call("PEXPIRE", said, maxAge)
retain("chat:" .. id, owner, call("HINCRBY", chat, "bytes", #messages), now, maxAge, maxBytes)
return 1
`;

const BODIES = {
  create,
  read,
  claim,
  append,
  replace,
  wrote,
  missing,
  undelivered,
  delivered,
  offered,
  occupy,
  listByContext,
  paused,
  beat,
  readConversation,
  saveConversation,
  ...PUSH_SCRIPTS,
  ...ADMIN_SCRIPTS,
};

/** A task's JSON, revision and starts. */
export type TaskRow = [json: string, revision: string, starts: string];

/** What each script answers. `null` from a write means that a later revision is stored. */
export interface ScriptReplies extends PushReplies, AdminReplies {
  create: ["known", string] | [AdmissionLimit] | ["created", jobs?: string];
  read: [...TaskRow, seq: string, log: string[]] | null;
  claim: TaskRow | [bytes: number, owner: string] | "gone" | "held" | "unfit";
  append: number | null;
  replace: [seq: number, jobs?: string] | null;
  wrote: [seq: number] | null;
  missing: string[];
  undelivered: string[];
  delivered: null;
  offered: 0 | 1;
  occupy: "other" | "running" | null;
  listByContext: [total: number, idsAndTimes: string[][]];
  paused: string[];
  beat: string[];
  readConversation: [version: string, state: string, saves: string[], from: number, token: string] | null;
  saveConversation: 0 | 1 | [tooLarge: number] | null;
}

/** The scripts' names and texts. */
export function scripts(): [keyof ScriptReplies, string][] {
  return Object.entries(BODIES).map(([name, body]) => [name as keyof ScriptReplies, PRELUDE + body]);
}
