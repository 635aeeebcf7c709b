-- Reserves a cart for a buyer. The shop's checkout service runs this file with EVALSHA.
--
-- KEYS: the sale's order ids (a set), its orders per buyer (a hash), then each item (a hash with a field `left`).
-- ARGV: the order's id, the buyer, the limit per buyer, then each item's quantity.
local orders, buyers = KEYS[1], KEYS[2]
local order, buyer, limit = ARGV[1], ARGV[2], tonumber(ARGV[3])

if redis.call('SISMEMBER', orders, order) == 1 then return 'OK' end
if tonumber(redis.call('HGET', buyers, buyer) or 0) >= limit then return 'LIMIT' end
redis.call('SADD', orders, order)

for i = 3, #KEYS do
  if tonumber(redis.call('HGET', KEYS[i], 'left')) < tonumber(ARGV[i + 1]) then return 'SOLD_OUT' end
end

for i = 3, #KEYS do
  redis.call('HINCRBY', KEYS[i], 'left', -ARGV[i + 1])
end
redis.call('HINCRBY', buyers, buyer, 1)
return 'OK'
