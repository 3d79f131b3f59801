-- Takes one step of the ledger: every check, then every write, or nothing.
-- KEYS[1] marks the step as taken; the plan names the other keys by their index.
-- ARGV[1] is the plan, as JSON:
--   leases  {key, value}         the key must hold the value
--   guards  {key, field, value}  the hash field must hold the value; "" stands for absent
--   writes  {cmd, key, args}     a Redis command, in which the argument `true` stands for the
--                                number that the latest NEXT drew. Two commands are our own:
--           NEXT                 draws the next number from the counter at key
--           FREE                 lets the blob at key expire in args[2] seconds, unless the set
--                                at KEYS[args[1]] still names an owner
-- ARGV[2] is how many seconds the step is remembered.
-- Returns "taken" (also on a replay), "fenced" or "conflict".
if redis.call('EXISTS', KEYS[1]) == 1 then
  return 'taken'
end

local plan = cjson.decode(ARGV[1])
for _, lease in ipairs(plan.leases or {}) do
  if redis.call('GET', KEYS[lease.key]) ~= lease.value then
    return 'fenced'
  end
end
for _, guard in ipairs(plan.guards or {}) do
  if (redis.call('HGET', KEYS[guard.key], guard.field) or '') ~= guard.value then
    return 'conflict'
  end
end

local drawn
for _, write in ipairs(plan.writes) do
  local key, args = KEYS[write.key], write.args or {}
  if write.cmd == 'NEXT' then
    drawn = redis.call('INCR', key)
  elseif write.cmd == 'FREE' then
    if redis.call('EXISTS', KEYS[args[1]]) == 0 then
      redis.call('EXPIRE', key, args[2])
    end
  else
    for i, arg in ipairs(args) do
      if arg == true then
        args[i] = drawn
      end
    end
    redis.call(write.cmd, key, unpack(args))
  end
end
redis.call('SET', KEYS[1], '', 'EX', ARGV[2])
return 'taken'
