-- Takes one step of the ledger: every check, then every write, or nothing.
-- KEYS[1] marks the step as taken. KEYS[2] is a key that exists, so that a Cluster puts the step off while it moves the ledger.
-- ARGV is how many seconds the mark lasts, then how many leases and how many strings in all must have a value, their
-- keys, and those values. "" stands for absent. The rest is a list of operations, the checks first. Each is
--   COUNT DRAWN COMMAND ARGUMENT...
-- COUNT counts its arguments. Unless DRAWN is 0, the argument at that place, and every second after it, says which of
-- the drawn numbers it becomes. COMMAND is Redis's, or:
--   GUARD key [field value]...   each field of the hash must hold its value
--   ABSENT key...                none of the keys may exist
--   DRAW key count               draws so many numbers from the counter in that hash
--   NUMBERED [key drawn text]... sets each string to a drawn number and a text
--   ENTRIES key [field text]...  adds to the stream an entry for each pair
--   FREE key owners seconds      lets the blob expire, unless the set of its owners exists
-- Returns "taken" (also on a replay), "fenced" or "conflict".
-- luacheck: ignore 122
local call, ARGV, drawn = redis.call, ARGV, {}
local leases, strings = tonumber(ARGV[2]), tonumber(ARGV[3])
ARGV[3] = KEYS[1]
for from = 3, 3 + strings, 2000 do -- Lua unpacks at most 8,000 values
  for n, value in ipairs(call('MGET', unpack(ARGV, from, math.min(from + 1999, 3 + strings)))) do
    local at = from + n - 1
    if at == 3 and value then
      return 'taken'
    elseif at > 3 and (value or '') ~= ARGV[at + strings] then
      return at <= 3 + leases and 'fenced' or 'conflict'
    end
  end
end

local at, size = 4 + 2 * strings, #ARGV
while at < size do
  local command, first, last = ARGV[at + 2], at + 3, at + 2 + ARGV[at]
  if command == 'GUARD' then
    local names = {}
    for i = first + 1, last, 2 do
      names[#names + 1] = ARGV[i]
    end
    for n, value in ipairs(call('HMGET', ARGV[first], unpack(names))) do
      if (value or '') ~= ARGV[first + 2 * n] then
        return 'conflict'
      end
    end
  elseif command == 'ABSENT' then
    if call('EXISTS', unpack(ARGV, first, last)) > 0 then
      return 'conflict'
    end
  elseif command == 'DRAW' then
    local base = call('HINCRBY', ARGV[first], 'last', ARGV[last]) - ARGV[last]
    for n = 1, tonumber(ARGV[last]) do
      drawn[string.format('%d', n)] = string.format('%d', base + n)
    end
  elseif command == 'NUMBERED' then
    local sets = {}
    for i = first, last, 3 do
      sets[#sets + 1] = ARGV[i]
      sets[#sets + 1] = drawn[ARGV[i + 1]] .. ARGV[i + 2]
    end
    call('MSET', unpack(sets))
  elseif command == 'ENTRIES' then
    for i = first + 1, last, 2 do
      call('XADD', ARGV[first], '*', ARGV[i], ARGV[i + 1])
    end
  elseif command == 'FREE' then
    if call('EXISTS', ARGV[first + 1]) == 0 then
      call('EXPIRE', ARGV[first], ARGV[last])
    end
  else
    if ARGV[at + 1] ~= '0' then
      for i = first - 1 + ARGV[at + 1], last, 2 do
        ARGV[i] = drawn[ARGV[i]]
      end
    end
    call(unpack(ARGV, at + 2, last))
  end
  at = last + 1
end
call('SET', KEYS[1], '', 'EX', ARGV[1])
return 'taken'
