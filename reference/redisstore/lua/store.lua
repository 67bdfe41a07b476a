-- session.Store.
--
-- A session's score in `idle` is the moment from which it counts as idle. While
-- it is busy, that lies ahead: it is when its last lease will lapse. So a lease
-- that nobody renews needs no cleaning up, and the lowest score is both the next
-- to expire and the one to evict.

local idle, born, owners = prefix .. 'idle', prefix .. 'born', prefix .. 'owners'
local ttlFrom = settings.absolute and born or idle

-- A lapsed lease is kept this long, for a holder that was only cut off to renew it.
local keepLapsed = 3600e6

local function leasesKey(id) return prefix .. 'leases:' .. id end
local function topicKey(topic) return prefix .. 'topic:' .. topic end

local function due(since) return settings.ttl > 0 and now >= since + settings.ttl end

local function active(id)
  local since = call('ZSCORE', ttlFrom, id)
  return since and not due(since)
end

-- find returns the record of an active session, and one more of its fields.
local function find(id, field)
  if active(id) then
    return unpack(call('HMGET', sessionKey(id), 'record', field))
  end
end

local function index(command, id, topics)
  for _, topic in ipairs(cjson.decode(topics or '[]')) do
    call(command, topicKey(topic), id)
  end
end

local function save(id, record, topics)
  call('HSET', sessionKey(id), 'record', record)
  if topics == '[]' then
    call('HDEL', sessionKey(id), 'topics')
  else
    call('HSET', sessionKey(id), 'topics', topics)
    index('SADD', id, topics)
  end
end

-- remove takes the log along, so that a caller that dies next leaves no key behind.
local function remove(id, reason, reply)
  local record, owner, topics = unpack(call('HMGET', sessionKey(id), 'record', 'owner', 'topics'))
  call('UNLINK', sessionKey(id), leasesKey(id))
  call('ZREM', idle, id)
  call('ZREM', born, id)
  index('SREM', id, topics)
  dropLog(id)
  if owner and call('HINCRBY', owners, owner, -1) <= 0 then
    call('HDEL', owners, owner)
  end
  for _, part in ipairs({id, record or '', reason}) do
    table.insert(reply, part)
  end
  return reply
end

local function makeRoom()
  if settings.maxSessions == 0 or call('ZCARD', idle) < settings.maxSessions then
    return {'ok'}
  end
  local id, since = lowest(ttlFrom)
  if due(since) then
    return remove(id, 'expired', {'ok'})
  end
  id, since = lowest(idle)
  if settings.evict and since <= now then
    return remove(id, 'evicted', {'ok'})
  end
end

function operations.create(id, owner, record, topics)
  if call('EXISTS', sessionKey(id)) == 1 then
    return {'id in use'}
  end
  if settings.maxPerOwner > 0 and tonumber(call('HGET', owners, owner) or 0) >= settings.maxPerOwner then
    return {'owner full'}
  end
  local reply = makeRoom()
  if not reply then
    return {'full'}
  end
  save(id, record, topics)
  call('ZADD', idle, now, id)
  call('ZADD', born, now, id)
  if owner ~= '' then
    call('HSET', sessionKey(id), 'owner', owner)
    call('HINCRBY', owners, owner, 1)
  end
  return reply
end

function operations.get(id)
  local record, edits = find(id, 'edits')
  return record and {'ok', record, edits or '0'} or {'not found'}
end

-- replace saves a record unless it has been edited since the caller got it.
function operations.replace(id, editsSeen, record, topics)
  local found, edits = find(id, 'edits')
  if not found then
    return {'not found'}
  elseif (edits or '0') ~= editsSeen then
    return {'conflict'}
  end
  call('HINCRBY', sessionKey(id), 'edits', 1)
  index('SREM', id, call('HGET', sessionKey(id), 'topics'))
  save(id, record, topics)
  return {'ok'}
end

function operations.delete(id)
  local since = call('ZSCORE', ttlFrom, id)
  if not since then
    return {'not found'}
  end
  return remove(id, due(since) and 'expired' or 'deleted', {'ok'})
end

function operations.hold(id, lease, term, claimant)
  local record, owner = find(id, 'owner')
  if not record then
    return {'not found'}
  elseif (owner or '') ~= claimant then
    return {'wrong owner'}
  end
  call('ZADD', leasesKey(id), now + term, lease)
  call('ZADD', idle, 'GT', now + term, id)
  return {'ok', record}
end

-- renew takes pairs of session and lease after the term, and names the sessions that are gone.
function operations.renew(term, ...)
  local reply, leases, lapse = {'ok'}, {...}, digits(now + term)
  for i = 1, #leases, 2 do
    local id = leases[i]
    if not active(id) then
      table.insert(reply, id)
    elseif call('ZADD', leasesKey(id), 'XX', 'CH', lapse, leases[i + 1]) == 1 then
      call('ZADD', idle, 'GT', lapse, id)
    end
  end
  return reply
end

function operations.release(id, lease)
  if not active(id) then
    return {'not found'}
  end
  if call('ZREM', leasesKey(id), lease) == 1 then
    local lastLapse = call('ZRANGE', leasesKey(id), -1, -1, 'WITHSCORES')[2]
    if lastLapse then
      call('ZREMRANGEBYSCORE', leasesKey(id), 0, now - keepLapsed)
    end
    call('ZADD', idle, math.max(now, lastLapse or 0), id)
  end
  return {'ok'}
end

function operations.held(id, lease)
  local lapse = active(id) and call('ZSCORE', leasesKey(id), lease)
  return {'ok', tostring(now < tonumber(lapse or 0))}
end

-- expire answers with the wait until the next session may be due, then those that it removed.
function operations.expire(limit)
  if settings.ttl == 0 then
    return {'ok', 'never'}
  end
  local reply = {'ok', ''}
  local id, since = lowest(ttlFrom)
  for _ = 1, tonumber(limit) do
    if not (id and due(since)) then
      break
    end
    remove(id, 'expired', reply)
    id, since = lowest(ttlFrom)
  end
  reply[2] = digits(math.max(0, math.min(since or now, now) + settings.ttl - now))
  return reply
end
