#include "base/text.hpp"
#include "check/party.hpp"
#include "lua/lua_json.hpp"
#include "lua/lua_values.hpp"
#include "workloads/lua/instance.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

void push_time(lua_State* state, Time time) {
  lua_pushnumber(state, std::chrono::duration<double, std::milli>(time).count());
}

std::int64_t element_of(lua_State* state, int list, lua_Integer place) {
  lua_rawgeti(state, list, place);
  const std::int64_t element = lua_tointeger(state, -1);
  lua_pop(state, 1);
  return element;
}

// Passes the events on to invariant.lua, and its findings back.
class InvariantCheck final : public CheckBase {
 public:
  InvariantCheck(Definition& definition, const std::string& field, CheckContext context)
      : CheckBase(context), fold_(definition, rules_, "invariant", [&](lua_State* state) {
          lua::push(state, field);
          // Counted, not timed, so that a trial repeats.
          lua::push(state, rules_.simulated ? 50'000 : 20'000'000);
        }) {
    if (!rules_.of_service) return;
    lua_State* state = fold_.begin("follows_effects");
    fold_.run();
    blind_ = lua_toboolean(state, 1) != 0;
  }

  void feed(const Event& event) override {
    if (blind_) return;
    now_ = event.time;
    if (const auto* invoke = event.as<Invoke>()) {
      if (invoke->call.op->declared_in_lua) started(event, invoke->call);
    } else if (const auto* done = event.as<Complete>()) {
      if (done->call.op->declared_in_lua) ended(*done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      run(begin("quiet", quiet->call));
    } else if (const auto* access = event.as<StoreAccess>()) {
      accessed(*access);
    } else if (event.as<FaultStart>() != nullptr || event.as<Stall>() != nullptr) {
      faulted_ = true;
    }
  }

  Conclusion finish() override {
    if (blind_)
      return Conclusion::skipped("lockstep cannot see a service's side effects; look at them with [verify]");
    lua_State* state = fold_.begin("finish");
    run(state);
    if (lua_toboolean(state, 2) != 0) {
      return Conclusion::gave_up(
          "it may be broken, but too many calls of unknown outcome could explain that; give the invariant "
          "`unknown`, or use a model");
    }
    return served_ ? Conclusion::held() : Conclusion::no_evidence("no call succeeded");
  }

 private:
  lua_State* begin(const char* function, CallId call) {
    lua_State* state = fold_.begin(function);
    lua::push(state, number(call));
    push_time(state, now_);
    return state;
  }

  void started(const Event& event, const Call& call) {
    lua_State* state = fold_.begin("started");
    const std::array<std::int64_t, 3> party = {number(call.id), number(event.process), now_.count()};
    lua::push_list(state, party, [&](std::int64_t part) { lua::push(state, part); });
    lua::push(state, number(key_of(call)));
    push_call(state, call, rules_);
    lua::set_field(state, "client", number(event.process));
    push_time(state, now_);
    lua_setfield(state, -2, "started_ms");
    lua_pushboolean(state, call.probe ? 1 : 0);
    lua_setfield(state, -2, "probe");
    run(state);
  }

  void ended(const Complete& done) {
    served_ = served_ || done.outcome == Outcome::ok;
    lua_State* state = begin("ended", done.call.id);
    lua::push(state, name_list("ok", "refused", "unknown").at(number(done.outcome)));
    lua_pushboolean(state, faulted_ ? 1 : 0);
    lua::push_json(state, done.answer);
    if (done.cause == Cause::gave_up) lua::push(state, done.detail);
    run(state);
    if (!done.lingers) run(begin("quiet", done.call.id));
  }

  void accessed(const StoreAccess& access) {
    const bool effect = access.kind == StoreAccess::Kind::effect;
    lua_State* state = begin("accessed", access.call);
    lua::push(state, name_list("db_get", "db_set", "effect").at(number(access.kind)));
    lua_createtable(state, 0, 4);
    lua::set_field(state, effect ? "id" : "key", access.key);
    if (access.value) lua::set_field(state, effect ? "receipt" : "value", *access.value);
    run(state);
  }

  void run(lua_State* state) {
    fold_.run();
    lua_settop(state, 2);
    if (!lua_istable(state, 1)) return;
    for (lua_Integer place = 1; lua_rawgeti(state, 1, place) == LUA_TTABLE; ++place) {
      report(state);
      lua_settop(state, 2);
    }
  }

  // The finding is at index 3.
  void report(lua_State* state) const {
    constexpr std::size_t longest = 1000;
    lua_rawgeti(state, 3, 1);
    std::string summary = shortened(lua::text_at(state, -1), longest);
    if (!summary.ends_with('.')) summary += '.';
    Violation violation = violation_at(now_, {static_cast<Key>(element_of(state, 3, 2))}, std::move(summary));
    for (lua_Integer place = 3; lua_rawgeti(state, 3, place) == LUA_TTABLE; ++place) {
      Party{CallId{element_of(state, -1, 1)}, static_cast<Process>(element_of(state, -1, 2)),
            Time(element_of(state, -1, 3))}
          .join(violation);
      lua_pop(state, 1);
    }
    if (violation.calls.empty()) violation.since = Time();
    context_.report(std::move(violation));
  }

  Instance fold_;
  Time now_{};
  bool faulted_ = false;
  bool served_ = false;
  bool blind_ = false;
};

}  // namespace

std::unique_ptr<Check> make_invariant_check(Definition& definition, const std::string& field,
                                            CheckContext context) {
  return std::make_unique<InvariantCheck>(definition, field, context);
}

}  // namespace lockstep::inline workloads::in_lua
