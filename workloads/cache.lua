-- Cache-aside: clients read and write values that live in the database, `c.db`, through a cache in Redis.

-- Redis counts whole milliseconds.
local slack_ms = 2
local remembered_writes, most_rows = 64, 64
-- So that no row which counts the writes can pass for one that holds a value.
local first_value = 1000

-- By key: whether it was written, the client whose write is the latest and has not returned, and how many writes to
-- leave out at the most.
local has_row, last_writer, held_writes = {}, {}, {}

---@param w lockstep.Iteration
---@return boolean
local function write_new_value(w)
  last_writer[w.key] = w.client
  local ok = w:call("write", { value = tostring(first_value + w:unique()) })
  if last_writer[w.key] == w.client then last_writer[w.key] = nil end
  has_row[w.key] = has_row[w.key] or ok
  return ok
end

---What a write of unknown outcome left behind shows only if reads go on for over a TTL, with no other write.
---@param w lockstep.Iteration
---@return boolean served
local function watch(w)
  last_writer[w.key], held_writes[w.key] = nil, 50
  local served = w:call("read")
  for _ = 1, 4 do
    w:sleep(math.max(w.parameters.ttl, w.parameters.stale_for) * 0.4)
    served = w:call("read") and served
  end
  held_writes[w.key] = 0
  return served
end

-- Each write took effect between its `from` and its `to`, which count events. One is older than another if its `to`
-- comes before the other's `from`. They span the call, unless the database shows the very moment.

---@param state table
---@return integer
local function tick(state)
  state.ticks = state.ticks + 1
  return state.ticks
end

---@param queue table
---@param item any
local function append(queue, item)
  queue.last = queue.last + 1
  queue[queue.last] = item
end

---@param queue table
---@return any
local function take_first(queue)
  local item = queue[queue.first]
  queue[queue.first], queue.first = nil, queue.first + 1
  return item
end

---Of the writes that a read which starts now must have seen, keeps the newest as `state.floor`.
---@param state table
---@param deadlines table
---@param now_ms number
local function raise_floor(state, deadlines, now_ms)
  while deadlines[deadlines.first] and deadlines[deadlines.first].ms <= now_ms do
    local write = take_first(deadlines).write
    if not state.floor or write.from > state.floor.from then state.floor = write end
  end
end

---A long run could not keep them all.
---@param state table
local function forget_old_writes(state)
  -- The earliest call that is still open has the lowest floor.
  local _, lowest = next(state.open)
  local writes = state.writes
  while lowest and writes.last - writes.first >= remembered_writes do
    local oldest = writes[writes.first]
    if not oldest.quiet_ms or oldest.to >= lowest then return end
    state.by_value[take_first(writes).value] = nil
  end
end

---@param read table
---@param source table? the write whose value it returned
---@return string
local function stale(read, source)
  local floor = read.floor
  local found = source and ("the older " .. source.value) or show(read.result)
  local since = floor.unknown and "reached the database with an unknown outcome, which is over a TTL"
    or "was acknowledged"
  return ("Client %d read %s from %q. That read began %.1f ms after client %d's write of %s %s"):format(
    read.client, found, read.key, read.started_ms - (floor.unknown and floor.stored_ms or floor.ended_ms),
    floor.client, floor.value, since)
end

local no_stale_read = { summary = "No read returns an older value than a write that was acknowledged before it began" }

function no_stale_read.initial()
  local function queue() return { first = 1, last = 0 } end
  return {
    ticks = 0, by_value = {}, open = {}, unconfirmed = {}, writes = queue(), acknowledged = queue(), expired = queue(),
    is_read = {}, rows_read = 0,
  }
end

function no_stale_read.started(state, call)
  call.from, call.to = tick(state), math.huge
  call.began = call.from
  raise_floor(state, state.acknowledged, call.started_ms)
  raise_floor(state, state.expired, call.started_ms)
  state.open[call.began] = state.floor and state.floor.from or 0
  call.floor = call.op == "read" and state.floor or nil
  if call.op == "write" then
    state.by_value[call.value] = call
    append(state.writes, call)
    forget_old_writes(state)
  end
end

-- Code may keep a value under a key and in a form of its own, and write other rows beside it, such as a log. The row
-- that counts is one that reads look at.
function no_stale_read.db_get(state, row)
  if not row.call or row.call.op ~= "read" or state.is_read[row.key] or state.rows_read == most_rows then return end
  state.is_read[row.key], state.rows_read = true, state.rows_read + 1
end

function no_stale_read.db_set(state, row)
  local write = row.call
  if not write or write.op ~= "write" or (write.ended_ms and not write.unknown) then return end
  local holds_value = row.value and row.value:find("%f[%d]" .. write.value .. "%f[%D]")
  if row.key == write.key or (state.is_read[row.key] and (holds_value or state.rows_read == 1)) then
    write.from = tick(state)
    write.to, write.stored_ms = write.from, row.time_ms
  elseif holds_value and not write.stored_ms then
    -- Any of these may be that row.
    write.to = tick(state)
    if write.from == write.began then write.from = write.to end
  end
end

function no_stale_read.ok(state, call, parameters)
  if call.op == "write" then
    call.to = math.min(call.to, tick(state))
    local grace_ms = parameters.stale_for > 0 and parameters.stale_for + slack_ms or 0
    return append(state.acknowledged, { ms = call.ended_ms + grace_ms, write = call })
  end
  local source = call.result and state.by_value[tostring(call.result)]
  if call.result and not source then
    return ("Client %d read %s from %q, which no write stored there, or was overwritten long before"):format(
      call.client, show(call.result), call.key)
  end
  if call.floor and (not source or source.to < call.floor.from) then return stale(call, source), call.floor, source end
end

function no_stale_read.refused(state, call) call.to = math.min(call.to, tick(state)) end

function no_stale_read.unknown(state, call)
  call.to = math.min(call.to, tick(state))
  if call.stored_ms then table.insert(state.unconfirmed, call) end
end

-- A call that began before a write reached the database may still cache the older value, so the TTL counts from the
-- end of the last of them.
function no_stale_read.quiet(state, call, parameters)
  state.open[call.began] = nil
  for place = #state.unconfirmed, 1, -1 do
    if (next(state.open) or math.huge) > state.unconfirmed[place].from then
      local ms = call.quiet_ms + math.max(parameters.ttl, parameters.stale_for) + slack_ms
      append(state.expired, { ms = ms, write = table.remove(state.unconfirmed, place) })
    end
  end
end

---@type lockstep.Workload
return {
  parameters = { stale_for = "0s", read_missing = false },
  operations = {
    read = { returns = "value", read_only = true },
    write = { arguments = { "value" }, returns = "nothing" },
  },

  iteration = function(w)
    local writes = w:chance(0.3)
    if not (has_row[w.key] or w.parameters.read_missing) then return write_new_value(w) end
    if last_writer[w.key] == w.client and w:chance(0.5) then return watch(w) end
    if writes and (held_writes[w.key] or 0) == 0 then return write_new_value(w) end
    if writes then held_writes[w.key] = held_writes[w.key] - 1 end
    w:call("read")
  end,

  probe = function(w)
    if has_row[w.key] and not (last_writer[w.key] and watch(w) or w:call("read")) then return false end
    return write_new_value(w) and w:call("read")
  end,

  invariants = { no_stale_read = no_stale_read },
}
