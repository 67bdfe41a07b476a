-- This file starts each of the other scripts. A script is called with the key
-- prefix, the name of one of its operations and that operation's arguments. It
-- answers with a list of strings: 'ok' or the name of a refusal, then results.
-- docs/scaling.md describes the keys.

local call, prefix = redis.call, ARGV[1]
local meta, logs = prefix .. 'meta', prefix .. 'logs'
local operations = {}

-- Times are microseconds on Redis's clock.
local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]

-- tostring would round to 14 digits.
local function digits(n) return string.format('%d', n) end

local function sessionKey(id) return prefix .. 'session:' .. id end
local function eventsKey(id) return prefix .. 'events:' .. id end
local function orderKey(id) return prefix .. 'order:' .. id end

local function lowest(sortedSet)
  local first = call('ZRANGE', sortedSet, 0, 0, 'WITHSCORES')
  return first[1], tonumber(first[2])
end

local function dropLog(id)
  local bytes = call('HGET', eventsKey(id), 'bytes')
  call('UNLINK', eventsKey(id), orderKey(id))
  if bytes then
    call('ZREM', logs, id)
    call('HINCRBY', meta, 'logBytes', digits(-bytes))
  end
end

-- Every replica obeys the settings in Redis, not its own.
local settings = call('HGET', meta, 'settings')
if settings then
  settings = cjson.decode(settings)
elseif ARGV[2] ~= 'join' then
  return {'unset'}
end
