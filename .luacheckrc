std = "lua54"
max_line_length = 120
codes = true

-- A recipe's functions have fixed parameters, and need not use them all.
local recipe = { read_globals = { "script" }, unused_args = false }

for _, folder in ipairs({ "lua", "examples", "templates", "tests" }) do
  files[folder] = recipe
end

-- An application's scripts run inside the server.
files["examples/*/app"] = { std = "lua51", read_globals = { "redis", "KEYS", "ARGV" } }

-- A workload's functions have fixed parameters too.
local workload = { read_globals = { "same", "show" }, unused_args = false }
files["workloads"] = workload
files["**/*.workload.lua"] = workload
