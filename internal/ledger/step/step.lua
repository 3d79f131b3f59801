-- Takes one step of the ledger: every check, then every write, or nothing.
-- ARGV is a list of operations, ONCE first and then the other checks. Each is
--   COUNT DRAWN COMMAND KEY ARGUMENT...
-- COUNT counts its arguments, and KEY is an index into KEYS. Unless DRAWN is 0, the argument at that
-- place, and every second after it, says which of the drawn numbers it becomes. COMMAND is Redis's, or:
--   ONCE seconds [lease value]...  the key marks the step as taken for so long; each KEYS[lease] must hold its value
--   GUARD [field value]...         each field of the hash must hold its value; "" stands for absent
--   ABSENT                         the key must not exist
--   DRAW count                     draws so many numbers from the counter at the key
--   FREE owners seconds            lets the blob at the key expire, unless the set at KEYS[owners] exists
-- Returns "taken" (also on a replay), "fenced" or "conflict".
local call, base = redis.call, nil
local at, size = 1, #ARGV
while at < size do
  local command, key = ARGV[at + 2], KEYS[ARGV[at + 3] + 0]
  local first, last = at + 4, at + 3 + ARGV[at]
  if command == 'ONCE' then
    local names = { key }
    for i = first + 1, last, 2 do
      names[#names + 1] = KEYS[ARGV[i] + 0]
    end
    local values = call('MGET', unpack(names))
    if values[1] then
      return 'taken'
    end
    for n = 2, #names do
      if values[n] ~= ARGV[first + 2 * n - 2] then
        return 'fenced'
      end
    end
  elseif command == 'GUARD' then
    local names = {}
    for i = first, last, 2 do
      names[#names + 1] = ARGV[i]
    end
    for n, value in ipairs(call('HMGET', key, unpack(names))) do
      if (value or '') ~= ARGV[first + 2 * n - 1] then
        return 'conflict'
      end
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
call('SET', KEYS[ARGV[4] + 0], '', 'EX', ARGV[5])
return 'taken'
