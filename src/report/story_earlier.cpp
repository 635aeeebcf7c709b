// Finds the earlier calls by which an invariant may have judged the one call that it names.
#include <ranges>

#include <nlohmann/json.hpp>

#include "check/party.hpp"
#include "history/arguments.hpp"
#include "report/story_scope.hpp"

namespace lockstep::report {
namespace {

// Of the calls that it is offered, the first with most argument values in common with a given one.
class MostAlike {
 public:
  explicit MostAlike(const Call& call) : wanted_(arguments_of<nlohmann::json>(call)) {}

  void offer(const Party& party, const nlohmann::json& values) {
    const auto shared = std::count_if(wanted_.begin(), wanted_.end(), [&](const nlohmann::json& value) {
      return std::find(values.begin(), values.end(), value) != values.end();
    });
    if (best && shared <= shared_) return;
    best = party;
    shared_ = shared;
  }

  std::optional<Party> best;

 private:
  nlohmann::json wanted_;
  std::ptrdiff_t shared_ = 0;
};

// The sentence has every argument of the call as a word, as "p3 had 309" has those of submit(p3, 309).
bool is_quoted_in(const std::string& sentence, const nlohmann::json& values) {
  return !values.empty() && std::all_of(values.begin(), values.end(), [&](const nlohmann::json& value) {
    return has_word(sentence, value.is_string() ? value.get<std::string>() : value.dump());
  });
}

const Complete* lone_lua_call(std::span<const Event> events, const Violation& violation) {
  if (violation.calls.size() != 1) return nullptr;
  for (const Event& event : events | std::views::reverse) {
    const auto* done = event.as<Complete>();
    if (done != nullptr && done->call.id == violation.calls.front())
      return done->call.op->declared_in_lua && done->outcome != Outcome::info ? done : nullptr;
  }
  return nullptr;
}

}  // namespace

Violation with_earlier_calls(std::span<const Event> events, Violation violation) {
  constexpr std::size_t most_unknown = 2;
  constexpr std::size_t most_quoted = 3;
  const Complete* named = lone_lua_call(events, violation);
  if (named == nullptr) return violation;
  std::map<Op, MostAlike> alike;
  std::vector<std::pair<Party, Time>> unknown;  // with the end of each
  std::set<std::string_view> quoted;            // the arguments of each
  Time round_start = violation.since;
  for (const Event& event : events | std::views::reverse) {
    if (event.time > violation.at) continue;
    if (is_settled(event) && event.time < named->started) break;
    round_start = std::min(round_start, event.time);
    const auto* done = event.as<Complete>();
    if (done == nullptr || done == named || !done->call.op->declared_in_lua ||
        done->call.items != named->call.items)
      continue;
    const Party party = Party::of(event, *done);
    if (done->outcome == Outcome::ok) {
      const auto values = arguments_of<nlohmann::json>(done->call);
      alike.try_emplace(done->call.op, named->call).first->second.offer(party, values);
      if (quoted.size() < most_quoted && is_quoted_in(violation.summary, values) &&
          quoted.insert(done->call.arguments.text).second)
        violation.calls.push_back(party.call);
    }
    if (done->outcome == Outcome::info && unknown.size() < most_unknown)
      unknown.emplace_back(party, event.time);
  }
  for (const MostAlike& calls : std::views::values(alike)) add_once(violation.calls, calls.best.value().call);
  // The damage is mostly noticed by the first such call after it.
  const auto previous = alike.find(named->call.op);
  violation.since = std::min(violation.since,
                             previous == alike.end() ? round_start : previous->second.best.value().started);
  const Time since = violation.since;
  for (const auto& [party, ended] : unknown) {
    if (ended >= since) party.show_in(violation);
  }
  return violation;
}

}  // namespace lockstep::report
