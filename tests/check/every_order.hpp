#pragma once

#include <set>
#include <utility>

#include "support/dice.hpp"
#include "support/property.hpp"
#include "support/written_history.hpp"

// Random histories of overlapping calls, and an oracle that tries every order of them.
namespace lockstep::testing::orders {

// Clients take turns at random to begin a call, to let it take effect and to end it. A call of unknown
// outcome may have had no effect, or have it later. `Service` has `Call next()`, `Complete apply(const
// Call&)` and `bool crashes()`.
template <typename Service>
void play(WrittenHistory& history, Dice& dice, Service& service, int clients, int calls) {
  struct Client {
    int number = 0;
    std::optional<Call> call;
    std::optional<Complete> result;
  };
  std::vector<Client> all;
  for (int number = 1; number <= clients; ++number) all.push_back({number});
  std::vector<Client> lingering;
  int highest = clients;
  int in_flight = 0;
  for (std::int64_t ms = 0; calls > 0 || in_flight > 0; ms += dice.below(2)) {
    Client& client = all[dice.below(clients)];
    if (!lingering.empty() && dice.one_in(8)) {
      if (!lingering.back().result && dice.one_in(2)) service.apply(*lingering.back().call);
      if (!dice.one_in(4)) history.add(ms, lingering.back().number, Quiet{lingering.back().call->id});
      lingering.pop_back();
    } else if (!client.call && service.crashes()) {
      history.add(ms, std::exchange(client.number, ++highest), Crashed{});
    } else if (!client.call) {
      if (calls == 0) continue;
      --calls;
      ++in_flight;
      client.call =
          history.invoke(ms, client.number, service.next()).events.back().template as<Invoke>()->call;
    } else if (dice.one_in(10)) {
      const bool lingers = dice.one_in(2);
      history.info(ms, client.number, {.cause = Cause::timeout, .lingers = lingers});
      if (lingers) lingering.push_back(client);
      client = {client.number};
      --in_flight;
    } else if (!client.result) {
      client.result = service.apply(*client.call);
    } else {
      history.complete(ms, client.number, client.result->outcome, *client.result);
      client = {client.number};
      --in_flight;
    }
  }
}

// A call, and the events between which it can take effect.
struct Span {
  Complete done;
  std::size_t start = 0;
  std::size_t end = 0;
};

inline std::vector<Span> spans_of(const WrittenHistory& history) {
  std::vector<Span> spans;
  for (std::size_t index = 0; index < history.events.size(); ++index) {
    const Event& event = history.events[index];
    if (event.as<Invoke>() != nullptr) spans.push_back({.start = index});
    if (const auto* quiet = event.as<Quiet>()) spans.at(number(quiet->call) - 1).end = index;
    if (const auto* done = event.as<Complete>()) {
      Span& span = spans.at(number(done->call.id) - 1);
      span.done = *done;
      span.end = done->lingers ? history.events.size() : index;
    }
  }
  return spans;
}

// Whether the calls have an order that agrees with real time and that `step` allows. `step(state, call)`
// lists the states that may follow. An unknown call may also do nothing.
template <typename Step>
bool some_order_explains(const std::vector<Span>& spans, Step step) {
  using Node = std::pair<std::uint64_t, std::int64_t>;  // the calls placed, and the state
  std::vector<Node> open{{0, 0}};
  std::set<Node> seen;
  while (!open.empty()) {
    const auto [placed, state] = open.back();
    open.pop_back();
    std::size_t first_end = SIZE_MAX;
    for (std::size_t index = 0; index < spans.size(); ++index) {
      if ((placed >> index & 1U) == 0) first_end = std::min(first_end, spans[index].end);
    }
    if (first_end == SIZE_MAX) return true;
    for (std::size_t index = 0; index < spans.size(); ++index) {
      if ((placed >> index & 1U) != 0 || spans[index].start > first_end) continue;
      std::vector<std::int64_t> states = step(state, spans[index].done);
      if (spans[index].done.outcome == Outcome::info) states.push_back(state);
      for (const std::int64_t next : states) {
        const Node node{placed | std::uint64_t{1} << index, next};
        if (seen.insert(node).second) open.push_back(node);
      }
    }
  }
  return false;
}

// A property proves little unless its histories fall on both sides.
class Verdicts {
 public:
  bool count(const Judged& judged) {
    const bool violated = judged.result == Result::violated;
    ++(violated ? violated_ : others_);
    return violated;
  }

  void expect_plenty_of_both() const {
    EXPECT_GT(violated_ * 20, others_);
    EXPECT_GT(others_ * 20, violated_);
  }

 private:
  std::int64_t violated_ = 0;
  std::int64_t others_ = 0;
};

template <typename Id>
std::vector<int> sorted_numbers(const std::vector<Id>& ids) {
  std::vector<int> numbers;
  numbers.reserve(ids.size());
  for (const Id id : ids) numbers.push_back(static_cast<int>(id));
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace lockstep::testing::orders
