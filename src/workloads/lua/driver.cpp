#include "workload/driver.hpp"

#include <fmt/format.h>

#include "lua/lua_json.hpp"
#include "lua/lua_values.hpp"
#include "workloads/lua/exhaustion.hpp"
#include "workloads/lua/instance.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

using lua::LuaRequest;

constexpr Topic pick_topic{"pick", Nature::input};
constexpr Topic chance_topic{"chance", Nature::input};
constexpr int most_steps = 1000;

class LuaDriver final : public Driver {
 public:
  LuaDriver(Definition& definition, ClientPool& pool) : definition_(definition), pool_(pool) { run_file(); }

  Task<> take_iteration(Iteration* iteration) override {
    Run run{.iteration = iteration, .key = iteration->pick_keys(1).front().key};
    co_await follow(&run);
  }

  Task<bool> probe(Iteration* iteration, Key key) override {
    // All probes have the same label, so each would make the same choices.
    Run run{.iteration = iteration, .key = key, .probing = true, .choices = probe_choices_};
    const bool served = co_await follow(&run);
    probe_choices_ = run.choices;
    co_return served;
  }

  // An adapter or a service may keep its state where lockstep cannot empty it.
  [[nodiscard]] bool needs_new_round() const override {
    const auto streak = pool_.traits().is_adapter ? std::nullopt : exhaustion_.streak();
    return streak && (context_.now() < quick_rounds_until_ || streak->length >= pool_.settle());
  }

  // A quarter of the time goes to rounds that outlast the TTL, since an expiry may renew or spoil the state.
  void begin_round() override {
    if (context_.now() >= quick_rounds_until_) quick_rounds_until_ = context_.now() + (3 * pool_.settle());
    exhaustion_.begin_round();
    run_file();
  }

  Task<bool> conclude(Iteration* /*prober*/) override {
    const auto streak = quick_rounds_until_ == Time() ? exhaustion_.streak() : std::nullopt;
    if (streak && 3 * streak->length >= streak->since - began_) doubt(*streak);
    // A background task, such as a sweeper, may still have to make up for a call that died.
    if (definition_.judges_end_state()) co_await context_.sleep(pool_.settle());
    co_return true;
  }

 private:
  // One call of the file's `iteration` or `probe`.
  struct Run {
    Iteration* iteration = nullptr;
    Key key{};
    bool probing = false;
    int choices = 0;
    int steps = 0;  // calls and sleeps
    bool answered = false;
    bool gave_up = false;
  };

  void run_file() {
    idle_thread_ = {};
    instance_.reset();
    instance_ = std::make_unique<Instance>(definition_, context_.rules, "driver", [&](lua_State* state) {
      lua_newtable(state);
      for (const Op op : pool_.traits().functions) {
        lua_pushboolean(state, 1);
        lua_setfield(state, -2, op->name);
      }
    });
  }

  void doubt(const Exhaustion::Streak& streak) {
    const std::string advice = pool_.traits().is_adapter ? "use `--mode sim`, whose trials each start empty"
                                                         : "run for longer, so that it is emptied";
    context_.record(
        Process::harness,
        Doubt{fmt::format(
            "every `{}` was refused for the last {} of the load, so the workload's state was used "
            "up; let its iterations free what they take or pick new names, or {}",
            streak.op->name, show_duration(std::chrono::ceil<std::chrono::milliseconds>(streak.length)),
            advice)});
  }

  [[nodiscard]] lua::LuaSandbox& sandbox() const { return instance_->sandbox(); }

  // Returns whether it was served.
  Task<bool> follow(Run* run) {
    lua::LuaThread thread =
        idle_thread_.state == nullptr ? sandbox().new_thread() : std::exchange(idle_thread_, {});
    lua_State* state = thread.state;
    instance_->push_made(state);
    lua::push(state, pool_.settings.rules.name(run->key));
    lua::push(state, number(run->iteration->client.process));
    lua_pushboolean(state, run->probing ? 1 : 0);
    sandbox().renew_budget(Process{1});
    for (int arguments = 3; asks(sandbox(), state, arguments); arguments = lua_gettop(state)) {
      const auto request = static_cast<LuaRequest>(lua_tointeger(state, 1));
      if (request != LuaRequest::call && request != LuaRequest::sleep) {
        choose(*run, state, request);
        continue;
      }
      const bool known = co_await take_step(run, state, request);
      // Whatever it would do next could rest on a wrong idea of what happened.
      if (!known) co_return false;
      sandbox().renew_budget(Process{1});
    }
    lua_settop(state, 1);
    const bool served = lua_isnil(state, 1) ? run->answered && !run->gave_up : lua_toboolean(state, 1) != 0;
    lua_settop(state, 0);
    idle_thread_ = std::move(thread);
    co_return served;
  }

  void choose(Run& run, lua_State* state, LuaRequest request) {
    std::int64_t answer = 0;
    if (request == LuaRequest::pick) {
      answer = run.iteration->pick(pick_topic, static_cast<int>(lua_tointeger(state, 2)), run.choices++);
    } else if (request == LuaRequest::chance) {
      answer = run.iteration->draw(chance_topic, 2, lua_tonumber(state, 2), run.choices++);
    } else {
      answer = pool_.next_subject();
    }
    lua_settop(state, 0);
    lua::push(state, answer);
  }

  // False if the client died, or the call's outcome is unknown.
  Task<bool> take_step(Run* run, lua_State* state, LuaRequest request) {
    if (run->steps == most_steps) {
      throw sandbox().mistake(state,
                              fmt::format("an iteration or a probe may call and sleep {} times; lockstep "
                                          "repeats it, so it needs no loop of its own",
                                          most_steps));
    }
    const int step = run->steps++;
    if (request == LuaRequest::sleep) {
      const Duration length = std::clamp<Duration>(lua::milliseconds_at(state, 2).value_or(Duration()),
                                                   Duration(), longest_finite_lease);
      lua_settop(state, 0);
      co_return co_await run->iteration->work(length);
    }
    Call call = call_asked(state, run->key);
    const Complete result = co_await run->iteration->perform(std::move(call), step);
    if (!run->probing && !context_.world.simulated()) {
      began_ = std::min(began_, result.started);
      exhaustion_.note(result.call.op, result.outcome, context_.now());
    }
    run->gave_up = run->gave_up || result.cause == Cause::gave_up;
    run->answered = true;
    lua_settop(state, 0);
    lua_pushboolean(state, result.outcome == Outcome::ok ? 1 : 0);
    lua::push_json(state, result.answer);
    co_return result.outcome != Outcome::info;
  }

  Call call_asked(lua_State* state, Key key) const {
    lua_settop(state, 3);
    const std::string name = lua::text_at(state, 2);
    const std::optional<Op> op = pool_.settings.rules.schema->find_op(name);
    if (!op || !pool_.traits().has(*op)) {
      throw sandbox().mistake(
          state, fmt::format("{1} has no `{0}`; call it only `if w.has.{0}`", name, pool_.traits().file));
    }
    Call call{.op = *op, .items = {{key}}};
    try {
      if (!call.op->arguments.empty()) call.arguments = lua::json_at(state, 3);
    } catch (const InputError& error) {
      throw sandbox().mistake(state, fmt::format("`{}` was given {}", name, error.what()));
    }
    return call;
  }

  Definition& definition_;
  ClientPool& pool_;
  TrialContext& context_ = pool_.context;
  std::unique_ptr<Instance> instance_;
  lua::LuaThread idle_thread_;  // of a run that returned
  int probe_choices_ = 0;
  Exhaustion exhaustion_;
  Time began_ = never;
  Time quick_rounds_until_{};  // 0 in the first round
};

}  // namespace

std::unique_ptr<Driver> make_driver(Definition& definition, ClientPool& pool) {
  return std::make_unique<LuaDriver>(definition, pool);
}

}  // namespace lockstep::inline workloads::in_lua
