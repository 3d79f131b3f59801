-- Adds events to a copy of the journal, and puts the copy in the journal's place once it is level with it.
-- KEYS: the journal, its copy, and the hash whose field "rewrite" names the rewrite that owns the copy.
-- ARGV: that name, the range of the journal that has not been read ("-", or "(" and a cursor), and then the
-- cursor and the text of each event.
-- Returns "done", "more", or "overtaken" if another rewrite has begun.
if redis.call('HGET', KEYS[3], 'rewrite') ~= ARGV[1] then
  return 'overtaken'
end
for i = 3, #ARGV, 2 do
  redis.call('XADD', KEYS[2], ARGV[i], 'event', ARGV[i + 1])
end
if #redis.call('XRANGE', KEYS[1], ARGV[2], '+', 'COUNT', 1) > 0 then
  return 'more'
end
redis.call('DEL', KEYS[1])
if redis.call('EXISTS', KEYS[2]) == 1 then
  redis.call('RENAME', KEYS[2], KEYS[1])
end
redis.call('HDEL', KEYS[3], 'rewrite')
return 'done'
