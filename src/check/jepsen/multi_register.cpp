#include <map>
#include <memory>

#include <boost/container_hash/hash.hpp>

#include "base/text.hpp"
#include "check/jepsen/models.hpp"

namespace lockstep::inline check::jepsen {
namespace {

using linear::Action;
using linear::State;

struct Access {
  bool writes = false;
  Value key{};
  Value value{};
  auto operator<=>(const Access&) const = default;
};
using Transaction = std::vector<Access>;

Transaction written_in(const History& history, Value list, const Place& place) {
  const Values& values = history.values;
  const auto refuse = [&](Value found) {
    history.refuse(place,
                   "a txn is a list of [:read key value] and [:write key value], not " + values.show(found));
  };
  if (values.kind(list) != Values::Kind::list) refuse(list);
  Transaction transaction;
  for (std::size_t index = 0; index < values.size(list); ++index) {
    const Value access = values.part(list, index);
    const std::string_view f = values.is_list(access, 3) ? values.name(values.part(access, 0)) : "";
    if (f != "read" && f != "r" && f != "write" && f != "w") refuse(access);
    transaction.push_back({f.starts_with('w'), values.part(access, 1), values.part(access, 2)});
  }
  return transaction;
}

// Without the reads that say nothing. One of nil says something only if keys start as nil.
Transaction transaction_of(const History& history, const Call& call, std::optional<Value> initial) {
  function_of(history, call, ModelName::multi_register, {"txn"});
  Transaction transaction = written_in(history, call.argument, call.invoked);
  if (call.outcome == Outcome::ok) {
    const Transaction answered = written_in(history, call.result, call.completed);
    const auto alike = [](const Access& one, const Access& other) {
      return one.writes == other.writes && one.key == other.key;
    };
    if (!std::ranges::equal(transaction, answered, alike))
      history.refuse(call.completed, "a txn must complete with the reads and writes of its invocation");
    for (std::size_t index = 0; index < answered.size(); ++index) {
      if (!answered[index].writes) transaction[index] = answered[index];
    }
  }
  std::erase_if(transaction, [&](const Access& access) {
    return !access.writes &&
           (call.outcome != Outcome::ok || (access.value == Value::nil && initial != Value::nil));
  });
  return transaction;
}

// Keys that a transaction uses together belong to one group.
class Groups {
 public:
  void join(Value one, Value other) { parents_[leader(one)] = leader(other); }

  Value leader(Value key) {
    while (parent(key) != key) key = parent(key) = parent(parent(key));
    return key;
  }

 private:
  Value& parent(Value key) { return parents_.try_emplace(key, key).first->second; }

  std::unordered_map<Value, Value> parents_;
};

// Numbers the transactions and the states of one group.
class Registers {
 public:
  Registers(const Values& values, std::optional<Value> initial, linear::Budget& budget)
      : values_(values), initial_(initial), budget_(budget) {
    state_of({});
  }

  Action action_of(const Transaction& transaction) {
    budget_.spend(std::ssize(transaction));
    const auto [found, fresh] = codes_.try_emplace(transaction, static_cast<std::int32_t>(codes_.size()));
    if (fresh) transactions_.push_back(&found->first);
    return {.code = found->second,
            .total = !transaction.empty() && std::ranges::all_of(transaction, &Access::writes),
            .reads_only = std::ranges::none_of(transaction, &Access::writes)};
  }

  State step(State state, std::int32_t code) {
    scratch_ = *states_[static_cast<std::size_t>(state)];
    bool changed = false;
    for (const Access& access : *transactions_[static_cast<std::size_t>(code)]) {
      const auto place = std::ranges::lower_bound(scratch_, access.key, {}, &Contents::value_type::first);
      const bool listed = place != scratch_.end() && place->first == access.key;
      if (listed ? place->second == access.value : is_initial(access.value)) continue;
      if (!access.writes) return linear::no_state;
      changed = true;
      if (!listed) {
        scratch_.emplace(place, access.key, access.value);
      } else if (is_initial(access.value)) {
        scratch_.erase(place);
      } else {
        place->second = access.value;
      }
    }
    return changed ? state_of(scratch_) : state;
  }

  [[nodiscard]] std::string show(State state) const {
    constexpr std::size_t most_shown = 16;
    const Contents& contents = *states_[static_cast<std::size_t>(state)];
    std::vector<std::string> shown;
    for (const auto& [key, value] : std::span(contents).first(std::min(contents.size(), most_shown)))
      shown.push_back(values_.show(key) + " " + values_.show(value));
    if (contents.size() > most_shown) shown.emplace_back("...");
    return contents.empty() ? "all " + (initial_ ? values_.show(*initial_) : "0")
                            : "{" + joined(shown, ", ") + "}";
  }

 private:
  // Sorted, without the keys that hold the initial value.
  using Contents = std::vector<std::pair<Value, Value>>;

  [[nodiscard]] bool is_initial(Value value) const {
    if (initial_) return value == *initial_;
    return values_.kind(value) == Values::Kind::integer && values_.text(value) == "0";
  }

  State state_of(const Contents& contents) {
    const auto [found, fresh] = numbers_.try_emplace(contents, static_cast<State>(states_.size()));
    if (fresh) states_.push_back(&found->first);
    budget_.spend(1 + std::ssize(contents) / 16);
    return found->second;
  }

  const Values& values_;
  std::optional<Value> initial_;
  linear::Budget& budget_;
  std::map<Transaction, std::int32_t> codes_;
  std::vector<const Transaction*> transactions_;
  std::unordered_map<Contents, State, boost::hash<Contents>> numbers_;
  std::deque<const Contents*> states_;
  Contents scratch_;
};

Object object_of(const History& history, const Part& part, std::optional<Value> initial,
                 linear::Budget& budget) {
  const auto registers = std::make_shared<Registers>(history.values, initial, budget);
  const auto action_of = [&](const Call& call) {
    return registers->action_of(transaction_of(history, call, initial));
  };
  return {{[registers](State state, std::int32_t code) { return registers->step(state, code); }},
          operations_of(history, part, budget, action_of),
          [registers](State state) { return registers->show(state); }};
}

}  // namespace

bool txn_observes(const History& history, const Call& call, std::optional<Value> initial) {
  return !std::ranges::all_of(transaction_of(history, call, initial), &Access::writes);
}

Reading as_multi_register(const History& history, std::optional<Value> initial, linear::Budget& budget) {
  Groups groups;
  for (const Call& call : history.calls) {
    budget.spend();
    const Transaction transaction = transaction_of(history, call, initial);
    if (call.outcome == Outcome::fail) continue;
    for (const Access& access : transaction) groups.join(access.key, transaction.front().key);
  }
  std::vector<Part> parts = split(history, budget, [&](const Call& call) {
    const Transaction transaction = transaction_of(history, call, initial);
    return transaction.empty() ? Value::nil : groups.leader(transaction.front().key);
  });
  for (Part& part : parts) part.name.clear();  // its states name their keys
  return {std::move(parts), [&history, &budget, initial](const Part& part, bool) {
            return object_of(history, part, initial, budget);
          }};
}

}  // namespace lockstep::inline check::jepsen
