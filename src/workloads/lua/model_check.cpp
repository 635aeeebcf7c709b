#include <map>
#include <ranges>
#include <unordered_map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/id_map.hpp"
#include "check/linear/decide.hpp"
#include "check/party.hpp"
#include "check/words.hpp"
#include "lua/lua_json.hpp"
#include "lua/lua_values.hpp"
#include "workloads/lua/instance.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

using linear::State;

constexpr std::size_t most_judged_calls = 300'000;
constexpr std::size_t most_parties = 12;
constexpr std::size_t fewest_refusals = 2;  // among them, if there are as many
constexpr std::size_t longest_shown = 120;
constexpr State state_too_large = -2;  // as model.lua says it

// Keeps each key's calls, and searches for an order of them at the end.
class ModelCheck final : public CheckBase {
 public:
  ModelCheck(Definition& definition, CheckContext context)
      : CheckBase(context), definition_(definition), model_(definition, rules_, "model") {}

  void feed(const Event& event) override {
    if (calls_ > most_judged_calls) return;
    ++now_;
    if (const auto* invoke = event.as<Invoke>()) {
      if (!invoke->call.op->declared_in_lua || ++calls_ > most_judged_calls) return;
      std::vector<Entry>& entries = by_key_[key_of(invoke->call)];
      open_.emplace(invoke->call.id, key_of(invoke->call), entries.size());
      entries.push_back(
          {.party = {invoke->call.id, event.process, event.time}, .call = invoke->call, .start = now_});
    } else if (const auto* done = event.as<Complete>()) {
      completed(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto place = open_.take(quiet->call)) by_key_[place->first][place->second].end = now_;
    }
  }

  Conclusion finish() override {
    const Duration allowed =
        rules_.simulated ? definition_.allowance.begin_trial(context_.header.trial) : linear::Limits().time;
    const CpuLimit limit(allowed);
    linear::Budget budget({.time = never});
    const linear::Model model{
        [&](State state, std::int32_t code) { return step(state, code, limit, budget); }};
    for (const auto& [key, entries] : by_key_) search(key, entries, model, budget);
    if (rules_.simulated) definition_.allowance.end_trial(context_.header.trial, limit.used(), violated_);

    if (calls_ > most_judged_calls)
      gap_ = fmt::format("a model judges at most {} calls; shorten the run, or use an invariant",
                         most_judged_calls);
    if (!gap_.empty()) return Conclusion::gave_up(gap_);
    return observed_ ? Conclusion::held()
                     : Conclusion::no_evidence("no call gave a result to hold against the model");
  }

 private:
  struct Entry {
    Party party;
    Call call;
    linear::Tick start = 0;
    linear::Tick end = linear::no_end;
    Time ended{};
    Outcome outcome = Outcome::info;
    bool without_effect = false;
    JsonText answer;

    [[nodiscard]] std::string ending() const {
      if (outcome == Outcome::fail) return "was refused";
      return "returned " + (answer.text.empty() ? "nothing" : shortened(answer.text, longest_shown));
    }
    [[nodiscard]] bool has_result() const {
      return outcome != Outcome::info && call.op->returns != OpSpec::Returns::nothing;
    }
  };

  void completed(const Event& event, const Complete& done) {
    const auto* place = open_.find(done.call.id);
    if (place == nullptr) return;
    Entry& entry = by_key_[place->first][place->second];
    if (done.outcome == Outcome::info && done.lingers) return;
    open_.erase(done.call.id);
    entry.end = now_;
    entry.ended = event.time;
    entry.outcome = done.outcome;
    entry.answer = done.answer;
    if (done.call.op->returns == OpSpec::Returns::yes_or_no)
      entry.answer = {done.outcome == Outcome::ok ? "true" : "false"};
    entry.without_effect =
        done.cause == Cause::gave_up || (done.outcome == Outcome::fail && !entry.has_result());
    observed_ = observed_ || (entry.has_result() && !entry.without_effect);
  }

  // Equal calls share a code, which spares the search their orders.
  std::int32_t code_of(const Entry& entry) {
    const Call& call = entry.call;
    const auto [found, fresh] =
        codes_.try_emplace(fmt::format("{} {} {} {}", number(key_of(call)), call.op->name,
                                       call.arguments.text, entry.has_result() ? entry.answer.text : "?"),
                           static_cast<std::int32_t>(codes_.size()));
    if (!fresh) return found->second;
    lua_State* state = model_.begin("add_call");
    lua::push(state, found->second);
    push_call(state, call, rules_);
    lua_pushboolean(state, entry.has_result() ? 1 : 0);
    lua::push_json(state, entry.answer);
    model_.run();
    return found->second;
  }

  lua_State* ask(const char* function, State from, std::int32_t code) {
    lua_State* state = model_.begin(function);
    lua::push(state, from);
    lua::push(state, code);
    model_.run();
    return state;
  }

  State step(State from, std::int32_t code, const CpuLimit& limit, linear::Budget& budget) {
    constexpr std::int64_t steps_between_looks = 256;
    const auto [known, fresh] =
        steps_.try_emplace((static_cast<std::uint64_t>(from) << 32U) | static_cast<std::uint32_t>(code));
    if ((fresh || ++steps_again_ % steps_between_looks == 0) && limit.reached()) {
      steps_.erase(known);
      throw linear::OutOfBudget("its time ran out");
    }
    if (fresh) known->second = static_cast<State>(lua_tointeger(ask("step", from, code), 1));
    if (known->second == state_too_large) throw linear::OutOfBudget("its states took too much memory");
    const State next = known->second;
    if (fresh) budget.spend();
    return next;
  }

  void search(Key key, const std::vector<Entry>& all, const linear::Model& model, linear::Budget& budget) {
    std::vector<const Entry*> entries;
    std::vector<linear::Operation> operations;
    for (const Entry& entry : all) {
      const bool certain = entry.outcome != Outcome::info;
      const bool reads_only = definition_.is_read_only(entry.call.op);
      if (entry.without_effect || (reads_only && !certain)) continue;
      entries.push_back(&entry);
      operations.push_back(
          {{.code = code_of(entry), .reads_only = reads_only}, entry.start, entry.end, certain});
    }
    const linear::Decision decision = linear::decide(model, operations, budget);
    if (decision.answer == linear::Answer::unknown) {
      gap_ = fmt::format("the model is too costly to search{}; make its state smaller, or lower clients",
                         decision.reason.empty() ? "" : ": " + decision.reason);
    }
    if (decision.answer != linear::Answer::violated) return;
    violated_ = true;
    // In `sim` other trials go on where this one stops.
    if (!rules_.simulated) gap_ = "the calls after a key's first violation are not judged";
    report(key, entries, *entries[decision.stuck],
           explained(decision, operations[decision.stuck].action.code));
  }

  std::string explained(const linear::Decision& decision, std::int32_t code) {
    constexpr std::size_t most_shown = 3;
    std::vector<std::string> shown;
    for (const State possible : decision.possible | std::views::take(most_shown)) {
      lua_State* state = ask("explain", possible, code);
      const std::string in_state = "in the state " + shortened(lua::text_at(state, 1), longest_shown);
      shown.push_back(lua_isnil(state, 2)
                          ? "otherwise " + in_state
                          : shortened(lua::text_at(state, 2), longest_shown) + " " + in_state);
    }
    if (decision.possible.size() > most_shown) shown.emplace_back("so on");
    return shown.empty() ? "" : fmt::format(" The model answers {}.", listed(shown));
  }

  // By their end, since a call that a fault held up began long before it took effect. A refusal seldom
  // writes, so a flood of them must not crowd the others out.
  [[nodiscard]] std::vector<const Entry*> latest_writers(std::vector<const Entry*> entries,
                                                         const Entry& culprit) const {
    std::erase_if(entries, [&](const Entry* other) {
      return other == &culprit || other->start > culprit.end || definition_.is_read_only(other->call.op);
    });
    std::ranges::sort(entries, std::greater(),
                      [](const Entry* entry) { return std::pair(entry->end, entry->start); });
    std::size_t refusals = 0;
    const auto others = static_cast<std::size_t>(
        std::ranges::count_if(entries, [](const Entry* entry) { return entry->outcome != Outcome::fail; }));
    const std::size_t most_refusals = most_parties - 1 - std::min(others, most_parties - 1 - fewest_refusals);
    std::vector<const Entry*> chosen;
    for (const Entry* entry : entries) {
      if (chosen.size() == most_parties - 1) break;
      if (entry->outcome != Outcome::fail || ++refusals <= most_refusals) chosen.push_back(entry);
    }
    return chosen;
  }

  void report(Key key, const std::vector<const Entry*>& entries, const Entry& culprit,
              const std::string& why) const {
    Violation violation =
        violation_at(culprit.ended, {key},
                     fmt::format("{}'s {} {} at {}, which fits no order of the calls on {}.{}",
                                 clients_text({culprit.party.process}, true), call_text(culprit.call),
                                 culprit.ending(), show_time(culprit.ended), keys_text(rules_, {key}), why));
    culprit.party.join(violation);
    for (const Entry* other : latest_writers(entries, culprit)) other->party.join(violation);
    context_.report(std::move(violation));
  }

  Definition& definition_;
  Instance model_;
  std::map<Key, std::vector<Entry>> by_key_;
  IdMap<CallId, std::pair<Key, std::size_t>> open_;
  std::unordered_map<std::string, std::int32_t> codes_;
  std::unordered_map<std::uint64_t, State> steps_;  // by state and code
  std::int64_t steps_again_ = 0;
  std::size_t calls_ = 0;
  linear::Tick now_ = 0;
  bool violated_ = false;
  bool observed_ = false;
  std::string gap_;
};

}  // namespace

std::unique_ptr<Check> make_model_check(Definition& definition, CheckContext context) {
  return std::make_unique<ModelCheck>(definition, context);
}

}  // namespace lockstep::inline workloads::in_lua
