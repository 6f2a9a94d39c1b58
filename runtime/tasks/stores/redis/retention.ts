// Keeps ended tasks and conversations within the store's `maxBytes`, as functions for the scripts. The keys, after
// the prefix:
//
//   kept             hash: the size and the owner of each "task:<id>" and "chat:<id>", and under "" their sum
//   kept:until       the same names, by when they expire
//   kept:owners      callers, by their bytes
//   kept:of:<owner>  a caller's names, oldest first

/** About what Redis spends on the keys and lists of a task or a conversation, besides its text. */
const OVERHEAD_BYTES = 2000;
/** How many names one script looks at in a step, so that none holds Redis up. */
const STEP = 20;
/** How many of a caller's oldest may be in use before a script gives up making room. */
const MAX_SKIPPED = 1000;

/** How many milliseconds ended tasks and idle conversations are kept, and how many bytes of them. */
export interface Retention {
  task: number;
  conversation: number;
  bytes: number;
}

/** Needs `prefix`, `call` and `LISTS`. The rule is that of `FairQueue`. */
export const RETENTION = `
local function countOut(name)
  local bytes, owner = string.match(call("HGET", prefix .. "kept", name) or "", "^(%d+) (.*)$")
  if not bytes then return end
  call("ZREM", prefix .. "kept:until", name)
  call("HDEL", prefix .. "kept", name)
  if call("HINCRBY", prefix .. "kept", "", "-" .. bytes) <= 0 then call("HDEL", prefix .. "kept", "") end
  call("ZREM", prefix .. "kept:of:" .. owner, name)
  if tonumber(call("ZINCRBY", prefix .. "kept:owners", "-" .. bytes, owner)) <= 0 then
    call("ZREM", prefix .. "kept:owners", owner)
  end
end

-- Takes an ended task out of all that finds it.
local function forget(id)
  local state, owner, context, message, skill =
    unpack(call("HMGET", prefix .. "task:" .. id, "state", "owner", "context", "message", "skill"))
  if not state then return end
  if call("GET", prefix .. "message:" .. message) == id then call("DEL", prefix .. "message:" .. message) end
  call("ZREM", prefix .. "state:" .. state .. ":" .. owner, id)
  call("ZREM", prefix .. "context:" .. context, id)
  unlist(id, state, skill)
end

-- Deletes a task unless its end has yet to be delivered, or a conversation unless a task needs it. True if so.
local function evict(name)
  local kind, id = string.match(name, "^(%a+):(.*)$")
  if kind == "task" then
    if call("HEXISTS", prefix .. "undelivered", id) == 1 then return end
    forget(id)
  else
    -- A fork has the id of its task.
    local tasks = call("ZRANGE", prefix .. "context:" .. id, 0, -1)
    tasks[#tasks + 1] = id
    for _, task in ipairs(tasks) do
      if (call("HGET", prefix .. "task:" .. task, "phase") or "ended") ~= "ended" then return end
    end
    call("DEL", prefix .. "said:" .. id)
  end
  call("DEL", prefix .. name)
  countOut(name)
  return true
end

-- Counts out up to "most" of what has expired, and says whether that was all.
local function countOutExpired(now, most)
  local expired = call("ZRANGEBYSCORE", prefix .. "kept:until", 0, now, "LIMIT", 0, most)
  for _, name in ipairs(expired) do countOut(name) end
  return #expired < most
end

-- Counts what was just stored. Past the limit, the caller who has the most loses its oldest.
local function retain(name, owner, bytes, now, maxAge, maxBytes)
  bytes = bytes + ${OVERHEAD_BYTES}
  local isCurrent = countOutExpired(now, ${STEP})
  countOut(name)
  call("HSET", prefix .. "kept", name, bytes .. " " .. owner)
  local total = call("HINCRBY", prefix .. "kept", "", bytes)
  call("ZADD", prefix .. "kept:until", now + maxAge, name)
  call("ZADD", prefix .. "kept:of:" .. owner, now, name)
  call("ZINCRBY", prefix .. "kept:owners", bytes, owner)
  if not isCurrent or total <= tonumber(maxBytes) then return end
  local heaviest, skipped = call("ZREVRANGE", prefix .. "kept:owners", 0, 0)[1], 0
  while skipped < ${MAX_SKIPPED} do
    local oldest = call("ZRANGE", prefix .. "kept:of:" .. heaviest, skipped, skipped + ${STEP - 1})
    if #oldest == 0 then return end
    for _, old in ipairs(oldest) do
      if old == name or not evict(old) then skipped = skipped + 1
      elseif tonumber(call("HGET", prefix .. "kept", "")) <= tonumber(maxBytes) then return end
    end
  end
end
`;
