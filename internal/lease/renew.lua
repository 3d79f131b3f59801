-- Sets the time to live of the leases that are still ours. A time of 0 releases them.
-- KEYS the leases
-- ARGV[1] time to live in ms, ARGV[1 + i] the value that KEYS[i] must have
-- Returns the values of those that are no longer ours.
local lost = {}
for i, value in ipairs(redis.call('MGET', unpack(KEYS))) do
  if value == ARGV[i + 1] then
    redis.call('PEXPIRE', KEYS[i], ARGV[1])
  else
    lost[#lost + 1] = ARGV[i + 1]
  end
end
return lost
