#include <memory>

#include "check/jepsen/models.hpp"

namespace lockstep::inline check::jepsen {
namespace {

using linear::Action;
using linear::State;
using linear::unseen_state;

enum class Function : std::uint8_t { get, put, append };

// Numbers strings, by a trie. Once it is closed, a string that begins none in it is unseen, and so is all
// that appends can make of that: so the orders of appends that no get has returned all count as one.
class Strings {
 public:
  explicit Strings(linear::Budget& budget) : budget_(budget) {}

  void close() { closed_ = true; }

  State extended(State state, std::string_view text) {
    budget_.spend(std::ssize(text) / 16);
    for (const char letter : text) {
      if (state == unseen_state) break;
      state = child(state, letter);
    }
    return state;
  }

  [[nodiscard]] std::string show(State state) const {
    if (state == unseen_state) return "a string that no get returned";
    std::string text;
    for (; state != linear::initial_state; state = node(state).parent) text += node(state).letter;
    std::ranges::reverse(text);
    return show_string(text);
  }

 private:
  struct Node {
    State parent = unseen_state;
    State sibling = unseen_state;
    State child = unseen_state;
    char letter = 0;
  };

  [[nodiscard]] const Node& node(State state) const { return nodes_[static_cast<std::size_t>(state)]; }

  State child(State parent, char letter) {
    State found = node(parent).child;
    while (found != unseen_state && node(found).letter != letter) found = node(found).sibling;
    if (found != unseen_state || closed_) return found;
    if (nodes_.size() == std::numeric_limits<State>::max()) throw std::bad_alloc();
    if (nodes_.size() == nodes_.capacity()) budget_.make_room(nodes_.size() * sizeof(Node));
    nodes_.push_back({.parent = parent, .sibling = node(parent).child, .letter = letter});
    return nodes_[static_cast<std::size_t>(parent)].child = static_cast<State>(nodes_.size() - 1);
  }

  linear::Budget& budget_;
  std::vector<Node> nodes_ = {{}};
  bool closed_ = false;
};

Function function_of(const History& history, const Call& call) {
  return static_cast<Function>(function_of(history, call, ModelName::kv, {"get", "put", "append"}));
}

Value key_of(const History& history, const Call& call) {
  const bool gets = function_of(history, call) == Function::get;
  if (call.key == Value::nil) history.refuse(call.invoked, R"(the model kv needs a "key")");
  const Value value = gets ? call.result : call.argument;
  const bool is_text = history.values.kind(value) == Values::Kind::string;
  if (!is_text && (!gets || (call.outcome == Outcome::ok && value != Value::nil))) {
    history.refuse(gets ? call.completed : call.invoked,
                   "the values of the model kv are strings, not " + history.values.show(value));
  }
  return call.key;
}

Object object_of(const History& history, const Part& part, linear::Budget& budget, bool exact) {
  const Values& values = history.values;
  const auto strings = std::make_shared<Strings>(budget);
  const auto state_of = [&](Value value) {
    return strings->extended(linear::initial_state, values.text(value));
  };
  std::unordered_map<Value, State> returned;
  for (const std::uint32_t index : part.calls) {
    const Call& call = history.calls[index];
    if (call.outcome == Outcome::ok && function_of(history, call) == Function::get &&
        !returned.contains(call.result))
      returned[call.result] = state_of(call.result);
  }
  if (!exact) strings->close();

  const auto action_of = [&](const Call& call) {
    const Function function = function_of(history, call);
    if (function == Function::put) return Action::write(state_of(call.argument));
    if (function == Function::append) return Action{.code = number(call.argument), .total = true};
    return Action::read(call.outcome == Outcome::ok ? returned.at(call.result) : linear::initial_state);
  };
  const auto step = [strings, &values](State state, std::int32_t appended) {
    return strings->extended(state, values.text(Value{appended}));
  };
  return {{step}, operations_of(history, part, budget, action_of), [strings](State state) {
            return strings->show(state);
          }};
}

}  // namespace

Reading as_strings(const History& history, linear::Budget& budget) {
  return {
      split(history, budget, [&](const Call& call) { return key_of(history, call); }),
      [&history, &budget](const Part& part, bool exact) { return object_of(history, part, budget, exact); }};
}

}  // namespace lockstep::inline check::jepsen
