-- session.Bus, and joining the other replicas.
--
-- Signals go into one Redis stream, where a replica that has lost its connection
-- finds them again. Each names the one before it, so that a gap shows.

local signals = prefix .. 'signals'

-- A signal is kept for this long, unless it is followed by more than this many bytes.
local keepTime, keepBytes = 30e6, 8 * 2 ^ 20

local function trimOld() call('XTRIM', signals, 'MINID', digits((now - keepTime) / 1000)) end

function operations.publish(signal)
  local last, cut = unpack(call('HMGET', meta, 'lastSignal', 'signalCut'))
  local id = call('XADD', signals, '*', 'after', last or '0-0', 'signal', signal)
  call('HSET', meta, 'lastSignal', id)
  -- Trimming to the previous cut leaves between one and two times keepBytes.
  if call('HINCRBY', meta, 'bytesSinceCut', #signal) > keepBytes then
    call('XTRIM', signals, 'MINID', cut or 0)
    call('HSET', meta, 'signalCut', id, 'bytesSinceCut', 0)
  end
  trimOld()
  return {'ok'}
end

-- last is what subscribers ask while nothing is published, so it trims too.
function operations.last()
  trimOld()
  return {'ok', call('HGET', meta, 'lastSignal') or '0-0'}
end

-- join fills in what Redis lacks, and answers with the secret and the earlier settings.
function operations.join(format, ownSettings, secret, overrule)
  local found, earlier = unpack(call('HMGET', meta, 'format', 'settings'))
  if found and found ~= format then
    return {'other format'}
  end
  call('HSETNX', meta, 'format', format)
  call('HSETNX', meta, 'secret', secret)
  call(overrule == '1' and 'HSET' or 'HSETNX', meta, 'settings', ownSettings)
  if call('EXISTS', signals) == 0 then
    call('XADD', signals, 'MAXLEN', 0, '*', 'signal', '') -- leaves it empty
  end
  return {'ok', call('HGET', meta, 'secret'), earlier or ownSettings}
end
