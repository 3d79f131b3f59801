-- Takes one step of the ledger: every check, then every write, or nothing.
-- KEYS[1] marks the step as taken, and ARGV[1] is how many seconds that is remembered.
-- The rest of ARGV is a list of operations, checks first. Each is
--   COUNT DRAWN COMMAND KEY ARGUMENT...
-- COUNT counts its arguments, and KEY is an index into KEYS. Unless DRAWN is 0, the argument at that
-- place, and every second after it, says which of the drawn numbers it becomes. COMMAND is Redis's, or:
--   LEASE value          the key must hold the value
--   GUARD field value    the hash field must hold the value; "" stands for absent
--   ABSENT               the key must not exist
--   DRAW count           draws so many numbers from the counter at the key
--   FREE owners seconds  lets the blob at the key expire, unless the set at KEYS[owners] exists
-- Returns "taken" (also on a replay), "fenced" or "conflict".
if redis.call('EXISTS', KEYS[1]) == 1 then
  return 'taken'
end

local call, base = redis.call, nil
local at, size = 2, #ARGV
while at < size do
  local command, key = ARGV[at + 2], KEYS[ARGV[at + 3] + 0]
  local first, last = at + 4, at + 3 + ARGV[at]
  if command == 'LEASE' then
    if call('GET', key) ~= ARGV[first] then
      return 'fenced'
    end
  elseif command == 'GUARD' then
    if (call('HGET', key, ARGV[first]) or '') ~= ARGV[last] then
      return 'conflict'
    end
  elseif command == 'ABSENT' then
    if call('EXISTS', key) == 1 then
      return 'conflict'
    end
  elseif command == 'DRAW' then
    base = call('INCRBY', key, ARGV[first]) - ARGV[first]
  elseif command == 'FREE' then
    if call('EXISTS', KEYS[ARGV[first] + 0]) == 0 then
      call('EXPIRE', key, ARGV[last])
    end
  else
    if ARGV[at + 1] ~= '0' then
      for i = at + 3 + ARGV[at + 1], last, 2 do
        ARGV[i] = string.format('%d', base + ARGV[i]) -- luacheck: ignore 122
      end
    end
    call(command, key, unpack(ARGV, first, last))
  end
  at = last + 1
end
call('SET', KEYS[1], '', 'EX', ARGV[1])
return 'taken'
