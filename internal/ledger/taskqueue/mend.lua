-- Drops from one of asynq's queues the ids whose task has no hash.
-- KEYS the queue's lists and sorted sets of task ids
-- ARGV[1] what stands before an id in the name of its hash
for _, key in ipairs(KEYS) do
  local listed = redis.call('TYPE', key).ok == 'list'
  -- asynq reads only the first few, so the rest do no harm until they move up.
  for _, id in ipairs(redis.call(listed and 'LRANGE' or 'ZRANGE', key, 0, 999)) do
    if redis.call('EXISTS', ARGV[1] .. id) == 0 then
      if listed then
        redis.call('LREM', key, 1, id)
      else
        redis.call('ZREM', key, id)
      end
    end
  end
end
return 0
