#include "targets/lua/lua_client.hpp"

#include <fmt/format.h>

#include "lua/lua_values.hpp"
#include "redis/managed/deployment.hpp"
#include "runtime/core/store_request.hpp"
#include "targets/lua/lua_calls.hpp"
#include "targets/lua/lua_commands.hpp"

namespace lockstep::lua {
namespace {

constexpr std::size_t most_tasks = 1000;
constexpr std::size_t most_connections = 256;

// A connection's id is made of a serial number, a timeout in ms and a node from 1. For those two, 0 is none.
constexpr std::int64_t timeout_values = 1'000'001;
constexpr std::int64_t node_values = 1024;

Destination destination_of(std::int64_t id) {
  Destination destination;
  if (const auto node = static_cast<int>(id % node_values); node != 0) destination.node = node - 1;
  if (const auto ms = id / node_values % timeout_values; ms != 0)
    destination.timeout = std::chrono::milliseconds(ms);
  return destination;
}

bool is_watched(Op op) { return op != Op::setup && op != Op::verify; }

bool takes_time(LuaRequest request) { return request <= LuaRequest::sleep; }

// The line on which the recipe's function of that name begins, or 0.
int line_of_function(lua_State* state, const LuaRef& recipe, Op op) {
  recipe.push(state);
  if (raw_field(state, -1, op->name) != LUA_TFUNCTION) return 0;
  lua_Debug function{};
  lua_getinfo(state, ">S", &function);
  return function.linedefined;
}

}  // namespace

LuaClient::LuaClient(RecipeSandbox& sandbox, TrialContext& context, const ClientOptions& client_options)
    : Client(client_options.process),
      sandbox_(sandbox),
      context_(context),
      options_(client_options),
      instance_(sandbox.instantiate(client_options)) {}

Task<Complete> LuaClient::perform(Request request) {
  const auto pending = std::make_shared<PendingCall>(context_, process, request.call);
  const auto job = std::make_shared<Job>(context_, *this, pending, request.label);
  job->fault_free = request.fault_free;
  if (request.fault_free || request.call.probe) drop_stale_connections();
  job->thread = idle_thread_.state == nullptr ? sandbox_.new_thread() : std::exchange(idle_thread_, {});
  lua_State* thread = job->thread.state;

  Complete result;
  result.call = request.call;
  result.started = context_.record(process, Invoke{request.call});
  push_function(thread, request.call.op);
  call_ = job;
  int arguments = push_arguments(thread, request, result.started);
  if (sandbox_.dry_run && is_watched(request.call.op)) {
    sandbox_.push_export(thread, "watch");
    lua_insert(thread, 1);
    ++arguments;
  }
  std::optional<Failure> failure = co_await run(job, arguments);
  call_.reset();
  if (request.call.wait) result.slowed = job->pace.slowed;

  if (failure) {
    close_connections(*job);
    result.outcome = Outcome::info;
    result.cause = failure->cause;
    result.detail = std::move(failure->message);
  } else {
    try {
      read_returned(thread, result);
    } catch (const InputError& error) {
      const int line = line_of_function(thread, instance_.recipe, request.call.op);
      throw sandbox_.mistake_at(line, fmt::format("`{}` {}", name_of(request.call.op), error.what()));
    }
    lua_settop(thread, 0);
    idle_thread_ = std::move(job->thread);
  }
  if (result.outcome != Outcome::fail || !tasks_.empty()) holds_.remember();
  result.lingers = pending->end();
  context_.record(process, result);
  co_return result;
}

void LuaClient::push_function(lua_State* thread, Op op) {
  const char* name = op->name;
  instance_.recipe.push(thread);
  if (!lua_istable(thread, 1) || raw_field(thread, 1, name) == LUA_TNIL) {
    sandbox_.push_export(thread, "defaults");
    raw_field(thread, -1, name);
  }
  lua_replace(thread, 1);
  lua_settop(thread, 1);
}

int LuaClient::push_arguments(lua_State* thread, const Request& request, Time started) {
  const Call& call = request.call;
  instance_.client.push(thread);
  if (call.op == Op::setup) return 1;
  if (call.op == Op::verify) {
    push_past_calls(thread, *request.past, context_);
    return 2;
  }
  const bool of_a_hold = call.op->hold != OpSpec::Hold::none;
  if (of_a_hold && holds_.push(thread, call.subject)) return 2;
  push_argument(thread, call, context_.rules);
  if (of_a_hold) {
    holds_.begin(thread, {call.subject, started});
  } else {
    sandbox_.push_export(thread, "hinting");
    lua_setmetatable(thread, -2);
  }
  return 2;
}

Task<std::optional<Failure>> LuaClient::run(std::shared_ptr<Job> job, int arguments) {
  lua_State* thread = job->thread.state;
  sandbox_.renew_budget(process);
  while (job->abandoned() == Cause::none) {
    const RecipeSandbox::Pause pause = sandbox_.resume(thread, arguments);
    if (pause == RecipeSandbox::Pause::returned) co_return std::nullopt;
    if (pause == RecipeSandbox::Pause::raised) {
      Failure failure = read_raised(thread);
      if (const redis::Deployment* deployment = context_.world.deployment())
        deployment->check_uncaught(failure.message);
      co_return failure;
    }
    const auto request = static_cast<LuaRequest>(lua_tointeger(thread, 1));
    if (takes_time(request)) {
      arguments = co_await serve_waiting(job, request);
      if (running.closed()) co_await job->until_running();
      sandbox_.renew_budget(process);
    } else {
      arguments = serve_at_once(*job, request);
    }
  }
  co_return Failure{job->abandoned()};
}

Task<> LuaClient::run_in_background(std::shared_ptr<Job> job, JobId id) {
  job->pending->retain();
  co_await job->sleep(Duration::zero());
  co_await job->until_running();
  std::optional<Failure> failure = co_await run(job, 0);
  if (failure && job->abandoned() == Cause::none) {
    context_.record(process, TaskFailed{job->pending->call.id, failure->cause, std::move(failure->message)});
  }
  if (failure) close_connections(*job);
  if (job->connection) job->connection->close();
  tasks_.erase(id);
  job->pending->release();
}

Task<int> LuaClient::serve_waiting(std::shared_ptr<Job> job, LuaRequest request) {
  lua_State* thread = job->thread.state;
  if (request == LuaRequest::sleep) {
    co_await job->sleep(milliseconds(thread, 3, "c:sleep"));
    lua_settop(thread, 0);
    co_return 0;
  }
  if (request >= LuaRequest::db_get) {
    StoreAccess access = access_asked(sandbox_, thread, request);
    const Answer answer = co_await use_store(job, std::move(access));
    push_answer(sandbox_, thread, answer, request);
    co_return 2;
  }
  const ConnectionId id = lua_tointeger(thread, 2);
  std::shared_ptr<ClientConnection>& slot = slot_of(*job, id);
  if (!slot || slot->closed()) slot = open_connection(context_, destination_of(id));
  const std::shared_ptr<ClientConnection> connection = slot;

  Answer answer;
  if (request == LuaRequest::receive) {
    answer = co_await connection->receive(job, milliseconds(thread, 3, "receive"));
  } else {
    redis::Command command = command_asked(sandbox_, thread, request);
    const std::string script = script_in(command);
    if (sandbox_.dry_run)
      sandbox_.dry_run->note(job->pending->call, command,
                             request == LuaRequest::evalsha ? text_at(thread, first_argument) : script);
    answer = co_await connection->call(job, std::move(command));
    refuse_compile_error(sandbox_, thread, script, answer);
  }
  push_answer(sandbox_, thread, answer, request);
  co_return 2;
}

int LuaClient::serve_at_once(Job& job, LuaRequest request) {
  lua_State* thread = job.thread.state;
  const std::int64_t subject = lua_tointeger(thread, 2);
  std::optional<std::int64_t> answer;
  if (request == LuaRequest::now) {
    answer = context_.world.epoch_ms() + whole_ms(context_.now() + clock_offset);
  } else if (request == LuaRequest::spawn) {
    answer = spawn(job);
  } else if (request == LuaRequest::connect) {
    answer = connect(job);
  } else if (request == LuaRequest::cancel) {
    if (const auto task = tasks_.find(subject); task != tasks_.end()) task->second->abandon(Cause::cancel);
  } else if (request == LuaRequest::close) {
    const auto entry = connections_.extract(subject);
    if (entry && entry.mapped()) entry.mapped()->close();
  } else {
    report_on_hold(thread, request);
  }
  lua_settop(thread, 0);
  if (answer) push(thread, *answer);
  return answer ? 1 : 0;
}

void LuaClient::report_on_hold(lua_State* thread, LuaRequest request) {
  lua_settop(thread, 4);
  const auto hold = holds_.find(thread, 3, name_of(request));
  if (!hold) return;
  if (request == LuaRequest::extended) {
    context_.record(process, Renewed{hold->token, hold->started + milliseconds(thread, 4, "c:extended")});
  } else if (hold->token != lost_token) {
    lost_token = std::max(lost_token, hold->token);
    context_.record(process, Lost{hold->token});
  }
}

LuaClient::JobId LuaClient::spawn(Job& parent) {
  lua_State* from = parent.thread.state;
  if (!lua_isfunction(from, 3)) throw sandbox_.mistake(from, "c:spawn needs a function");
  if (tasks_.size() == most_tasks) {
    throw sandbox_.mistake(
        from, fmt::format("a client may run at most {} tasks at once; end or cancel them", most_tasks));
  }
  Label label = parent.label;
  // Distinct from the steps of the iteration itself and, for a few generations, from each other.
  label.step = ((label.step + 1) * 100 + ++parent.spawned) % 10'000'019;
  label.point = 0;
  const auto job = std::make_shared<Job>(context_, *this, parent.pending, label);
  job->background = true;
  job->fault_free = process == Process::harness;
  if (parent.background) job->pace = {.steps = parent.pace.steps, .mean_step = parent.pace.mean_step};
  job->thread = sandbox_.new_thread();
  lua_xmove(from, job->thread.state, 1);
  const JobId id = ++last_id_;
  tasks_.emplace(id, job);
  context_.spawn(run_in_background(job, id));
  return id;
}

LuaClient::ConnectionId LuaClient::connect(Job& job) {
  lua_State* thread = job.thread.state;
  const auto argument = [&](int index, std::int64_t most, const char* advice) -> std::int64_t {
    if (lua_isnil(thread, index)) return 0;
    const std::int64_t value = integer_at(thread, index).value_or(0);
    if (value < 1 || value > most) throw sandbox_.mistake(thread, advice);
    return value;
  };
  const std::int64_t node = argument(3, std::min<std::int64_t>(options_.nodes, node_values - 1),
                                     "c:connect takes one of c.nodes, or nothing");
  const std::int64_t timeout =
      argument(4, timeout_values - 1, "c:connect's timeout must be whole milliseconds, from 1 to 1,000,000");
  if (connections_.size() > most_connections) {
    throw sandbox_.mistake(
        thread,
        fmt::format("a client may keep at most {} connections open; close them after use", most_connections));
  }
  last_serial_ = last_serial_ % INT32_MAX + 1;
  const ConnectionId id = (last_serial_ * timeout_values + timeout) * node_values + node;
  slot_of(job, id);
  return id;
}

std::shared_ptr<ClientConnection>& LuaClient::slot_of(Job& job, ConnectionId id) {
  if (id == 0 && job.background) return job.connection;
  if (!contains(job.connections_used, id)) {
    std::erase_if(job.connections_used, [&](ConnectionId used) { return !connections_.contains(used); });
    job.connections_used.push_back(id);
  }
  return connections_[id];
}

// What a restart did to an idle connection is over, and must not fail the calls that come after the faults.
void LuaClient::drop_stale_connections() {
  for (const auto& [id, connection] : connections_) {
    if (connection && connection->stale()) connection->close();
  }
}

// So that no half-built MULTI or late reply meets the next call.
void LuaClient::close_connections(Job& job) {
  for (const ConnectionId id : job.connections_used) {
    const auto used = connections_.extract(id);
    if (used && used.mapped()) used.mapped()->close();
  }
}

Duration LuaClient::milliseconds(lua_State* thread, int index, const char* what) const {
  if (const auto duration = milliseconds_at(thread, index)) return *duration;
  throw sandbox_.mistake(
      thread, fmt::format("{} needs a number of milliseconds, not {}", what, luaL_typename(thread, index)));
}

void LuaClient::give_up() {
  if (call_) call_->abandon(Cause::stuck);
}

void LuaClient::forget() {
  for (const auto& [id, task] : tasks_) task->abandon(Cause::cancel);
  std::erase_if(connections_, [](const auto& entry) {
    if (entry.first != 0 && entry.second) entry.second->close();
    return entry.first != 0;
  });
  options_.seed = mix(options_.seed, 1);
  instance_ = sandbox_.instantiate(options_);
}

void LuaClient::cancel() {
  if (!call_) return;
  call_->abandon(Cause::cancel);
  for (const auto& [id, task] : tasks_) {
    if (task->pending == call_->pending) task->abandon(Cause::cancel);
  }
}

void LuaClient::crash() {
  dead = disposable = true;
  context_.record(process, Crashed{});
  if (call_) call_->abandon(Cause::crash);
  for (const auto& [id, task] : tasks_) task->abandon(Cause::crash);
  for (const auto& [id, connection] : std::exchange(connections_, {})) {
    if (connection) connection->close();
  }
  instance_ = {};
  idle_thread_ = {};
  holds_.drop();
}

}  // namespace lockstep::lua
