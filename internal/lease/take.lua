-- Takes a lease if it is free, or if its holder has died.
-- KEYS[1] the lease, KEYS[2] the token counter
-- ARGV[1] the holder, ARGV[2] time to live in ms, ARGV[3] a token that the new one must exceed, ARGV[4] the dead holder or ""
-- Returns the lease's value, "TOKEN HOLDER", whoever has it. So a replay gives the first result.
local value = redis.call('GET', KEYS[1])
if value and value:match(' (.*)') ~= ARGV[4] then
  return value
end
-- Tokens follow the clock, so that they go on rising after an older copy of Redis is restored.
local now = redis.call('TIME')
local last = math.max(tonumber(redis.call('GET', KEYS[2]) or 0), tonumber(ARGV[3]))
local token = string.format('%.0f', math.max(last + 1, now[1] * 1000))
value = token .. ' ' .. ARGV[1]
redis.call('SET', KEYS[2], token)
redis.call('SET', KEYS[1], value, 'PX', ARGV[2])
return value
