---@meta
-- The recipe API, for editors that use the Lua language server. Add this file's folder to `workspace.library`,
-- and put `---@type lockstep.LockRecipe`, or another workload's, above a recipe's `return`.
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

---@class lockstep.Client: lockstep.Commands
---@field id integer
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
