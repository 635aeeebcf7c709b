---@meta
-- The API of recipes and workloads, for editors that use the Lua language server. Add this file's folder to
-- `workspace.library`, and put `---@type lockstep.LockRecipe`, or another such type, above the file's `return`.
-- luacheck: ignore 111 121 131 212 241

---A string, an integer or a table; false for nil; `{ err = ... }` for an error inside an array.
---@alias lockstep.Reply any

---@alias lockstep.Word string|number

---Yes or no. A number is a mistake, since Lua takes 0 as true: write `== 1`.
---@alias lockstep.Answer boolean|string|table|nil

---What a command raises. If it is not caught, the call's outcome is unknown.
---@class lockstep.Error
---@field kind "server"|"connection"|"timeout"
---@field message string
---@field place string? Of an error in a server script: its file and line, as in "unlock.lua:2"

---@class lockstep.Commands
local Commands = {}

---Sends a command. Whole floats go as integers. Raises a lockstep.Error.
---@param ... lockstep.Word
---@return lockstep.Reply
function Commands:call(...) end

---EVALSHA, falling back to EVAL.
---@param source string
---@param keys? string[]
---@param args? lockstep.Word[]
---@return lockstep.Reply
function Commands:eval(source, keys, args) end

---@class lockstep.Connection: lockstep.Commands
local Connection = {}

---Waits for a published message; false if none comes in time.
---@param ms number
---@return { channel: string, message: string }|false
function Connection:receive(ms) end

function Connection:close() end

---@class lockstep.Task
local Task = {}

function Task:cancel() end

---The harness's database.
---@class lockstep.Database
local Database = {}

---@param key lockstep.Word
---@return string|false
function Database:get(key) end

---@param key lockstep.Word
---@param value lockstep.Word|false false deletes the row
function Database:set(key, value) end

---@class lockstep.Client: lockstep.Commands
---@field id integer
---@field db lockstep.Database
---@field options table the scenario's [options]
---@field prefix string for keys of the recipe's own
---@field nodes any[] what `connect` takes
local Client = {}

---This client's clock, in milliseconds since the epoch.
---@return integer
function Client:now() end

---@param ms number
function Client:sleep(ms) end

---Runs `fn` in the background, on a connection of its own. It outlives the call.
---@param fn fun()
---@return lockstep.Task
function Client:spawn(fn) end

---A further connection, which the recipe must close.
---@param node? any one of `nodes`
---@param timeout_ms? integer for each of its commands, in place of the scenario's
---@return lockstep.Connection
function Client:connect(node, timeout_ms) end

---The side effect.
---@param request { id: string }|string
---@return string receipt new each time
function Client:effect(request) end

---Reports a renewal.
---@param lock lockstep.Lock
---@param lease_ms number counted from the start of the hold's first acquire
function Client:extended(lock, lease_ms) end

---Reports that the lock is gone. It is still released.
---@param lock lockstep.Lock
function Client:lost(lock) end

---The text of a file beside the recipe, byte for byte.
---@param name string
---@return string
function script(name) end

---@class lockstep.Recipe
---@field summary? string
---@field needs? string[] commands without which a server is skipped
---@field setup? fun(c: lockstep.Client) runs once per client
---@field verify? fun(c: lockstep.Client, calls: table[]): any runs at the end of a trial

---@class lockstep.Target
---@field key string
---@field ttl_ms integer

---One table serves a whole hold, and the recipe may keep fields of its own in it.
---@class lockstep.Lock: lockstep.Target
---@field keys string[]
---@field token string
---@field wait_ms integer
---@field permits integer
---@field mode? "read"|"write" only for a `shared` lock; a nested acquire has the mode of its hold
---@field [string] any

---@class lockstep.Grant
---@field fence? integer
---@field lease_ms? number counted from the start of the call; by default the TTL

---A reason after `false` marks a failure that claims nothing about availability.
---@alias lockstep.LockFunction fun(c: lockstep.Client, lock: lockstep.Lock): lockstep.Grant|lockstep.Answer, string?

---@class lockstep.LockRecipe: lockstep.Recipe
---@field workload "lock"
---@field joint? boolean it takes all of `keys`
---@field reentrant? boolean acquires may nest
---@field waits? boolean it honours `wait_ms`
---@field shared? boolean it follows `mode`: readers may overlap, and a writer excludes all
---@field acquire lockstep.LockFunction
---@field extend? lockstep.LockFunction
---@field release fun(c: lockstep.Client, lock: lockstep.Lock)

---`key` and `quantity` are those of the first item.
---@class lockstep.Order: lockstep.Target
---@field id string
---@field quantity integer
---@field items { key: string, quantity: integer }[]
---@field user string
---@field per_user integer 0 is no limit

---@class lockstep.Transfer: lockstep.Target
---@field id string
---@field quantity integer
---@field to string

---@class lockstep.Fill: lockstep.Target
---@field initial integer

---It needs `deduct` or `transfer`.
---@class lockstep.StockRecipe: lockstep.Recipe
---@field workload "stock"
---@field deduct? fun(c: lockstep.Client, order: lockstep.Order): lockstep.Answer, string?
---@field refund? fun(c: lockstep.Client, order: lockstep.Order): lockstep.Answer, string?
---@field transfer? fun(c: lockstep.Client, order: lockstep.Transfer): lockstep.Answer, string?
---@field fill? fun(c: lockstep.Client, stock: lockstep.Fill) by default SET
---@field read? fun(c: lockstep.Client, stock: lockstep.Target): number by default GET

---@class lockstep.Request: lockstep.Target
---@field id string
---@field cost integer
---@field limit integer
---@field window_ms integer
---@field burst integer

---@class lockstep.LimiterRecipe: lockstep.Recipe
---@field workload "limiter"
---@field contract? "sliding"|"fixed"|"aligned"|"bucket"|"weighted"
---@field allow fun(c: lockstep.Client, request: lockstep.Request): lockstep.Answer, string?

---@class lockstep.Register: lockstep.Target
---@field value string for `write` and `cas`
---@field expected string for `cas`

---@class lockstep.RegisterRecipe: lockstep.Recipe
---@field workload "register"
---@field read fun(c: lockstep.Client, register: lockstep.Target): { value: string|false|nil }
---@field write fun(c: lockstep.Client, register: lockstep.Register)
---@field cas? fun(c: lockstep.Client, register: lockstep.Register): lockstep.Answer, string?

---A claim lasts `ttl_ms`.
---@class lockstep.Queue: lockstep.Target
---@field task string for `put` and `finish`

---@class lockstep.QueueRecipe: lockstep.Recipe
---@field workload "queue"
---@field put fun(c: lockstep.Client, queue: lockstep.Queue): lockstep.Answer, string?
---@field claim fun(c: lockstep.Client, queue: lockstep.Queue): { task: string }|false
---@field finish fun(c: lockstep.Client, queue: lockstep.Queue): lockstep.Answer, string?
---@field sweep? fun(c: lockstep.Client, queue: lockstep.Queue)

---@class lockstep.CacheRecipe: lockstep.Recipe
---@field workload "cache"
---@field read fun(c: lockstep.Client, item: lockstep.Target): { value: string|false|nil }
---@field write fun(c: lockstep.Client, item: lockstep.Target|{ value: string })

---@class lockstep.IdempotencyRecipe: lockstep.Recipe
---@field workload "idempotency"
---@field handle fun(c: lockstep.Client, request: lockstep.Target|{ id: string }): { value: any }|false, string?

---What a workload's `iteration` and `probe` are given.
---@class lockstep.Iteration
---@field key string
---@field client integer
---@field parameters table<string, integer|boolean> durations and `ttl` in milliseconds
---@field has table<string, true?> the operations of the code under test
local Iteration = {}

---It does not return if the outcome is unknown.
---@param name string
---@param arguments? table
---@return boolean ok, any value
function Iteration:call(name, arguments) end

---@param options integer|any[] a list, the highest of the numbers from 1, or with `high` the lowest
---@param high? integer
---@return any
function Iteration:pick(options, high) end

---@param share number
---@return boolean
function Iteration:chance(share) end

---@param prefix? string
---@return string
function Iteration:unique(prefix) end

---@param ms number
function Iteration:sleep(ms) end

---In a workload: whether two values are equal as far as Redis can tell.
---@param a any
---@param b any
---@return boolean
function same(a, b) end

---In a workload: any value as text.
---@param value any
---@return string
function show(value) end

---@class lockstep.Operation
---@field arguments? string[]
---@field returns "nothing"|"yes_or_no"|"value"
---@field read_only? boolean
---@field optional? boolean

---It returns a sentence if the invariant is broken, and then any other calls that had a part in it.
---@alias lockstep.Handler fun(state: table, subject: table, parameters: table): string?, ...: table

---@class lockstep.Invariant
---@field summary? string
---@field initial? table|fun(parameters: table): table
---@field started? lockstep.Handler
---@field ok? lockstep.Handler
---@field refused? lockstep.Handler
---@field unknown? lockstep.Handler
---@field quiet? lockstep.Handler
---@field db_get? lockstep.Handler
---@field db_set? lockstep.Handler
---@field effect? lockstep.Handler
---@field finish? fun(state: table, parameters: table): string?, ...: table

---@class lockstep.Model
---@field initial any
---@field step fun(state: any, call: table, parameters: table): any, any the next state, and the right answer

---@class lockstep.Workload
---@field name? string
---@field summary? string
---@field parameters? table<string, any>
---@field operations table<string, lockstep.Operation>
---@field iteration fun(w: lockstep.Iteration)
---@field probe? fun(w: lockstep.Iteration): boolean?
---@field model? lockstep.Model
---@field invariants? table<string, lockstep.Invariant>
