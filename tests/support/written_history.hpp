#pragma once

#include <algorithm>
#include <map>

#include "support/workloads.hpp"

namespace lockstep::testing {

using namespace std::chrono_literals;

inline Call call(Op op, std::int64_t subject = 0, Items items = {Item{}}) {
  return {.op = op, .items = std::move(items), .subject = subject};
}

using MakeCheck = decltype(CheckKind::make);

struct Judged {
  Result result{};
  Conclusion conclusion;
  std::vector<Violation> violations;
};

// A history that a test writes out line by line. Times are in milliseconds, and must not fall.
class WrittenHistory {
 public:
  explicit WrittenHistory(Rules rules) : header{.rules = std::move(rules)} {}

  WrittenHistory& add(std::int64_t ms, int client, Event::Body body) {
    add_effects(body);
    events.push_back({std::chrono::milliseconds(ms), Process{client}, std::move(body)});
    return *this;
  }

  // Calls are numbered from 1.
  WrittenHistory& invoke(std::int64_t ms, int client, Call call) {
    call.id = CallId{++calls_};
    in_flight_[client] = {.call = call, .started = std::chrono::milliseconds(ms)};
    return add(ms, client, Invoke{std::move(call)});
  }

  // These end the client's call in flight; `extra` gives its fence, lease, value, cause and so on.
  WrittenHistory& ok(std::int64_t ms, int client, Complete extra = {}) {
    return complete(ms, client, Outcome::ok, std::move(extra));
  }
  WrittenHistory& fail(std::int64_t ms, int client, Complete extra = {}) {
    return complete(ms, client, Outcome::fail, std::move(extra));
  }
  WrittenHistory& info(std::int64_t ms, int client, Complete extra = {.cause = Cause::connection}) {
    return complete(ms, client, Outcome::info, std::move(extra));
  }
  WrittenHistory& complete(std::int64_t ms, int client, Outcome outcome, Complete extra = {}) {
    extra.call = in_flight_.at(client).call;
    extra.started = in_flight_.at(client).started;
    extra.outcome = outcome;
    in_flight_.erase(client);
    return add(ms, client, std::move(extra));
  }

  // A whole fault on a client or, for client 0, on `keys` or everything. It may be written out of order: its
  // events go after the others of their times.
  WrittenHistory& fault(std::int64_t from, std::int64_t to, int client, std::string name,
                        std::vector<Key> keys = {}, bool missed = false) {
    const FaultId id{++faults_};
    insert(
        {std::chrono::milliseconds(from), Process{client}, FaultStart{id, std::move(name), std::move(keys)}});
    insert({std::chrono::milliseconds(to), Process::harness, FaultEnd{id, missed}});
    return *this;
  }
  WrittenHistory& stall(std::int64_t from, std::int64_t to) {
    insert({std::chrono::milliseconds(to), Process::harness, Stall{std::chrono::milliseconds(from)}});
    return *this;
  }

  [[nodiscard]] Judged judge(const MakeCheck& make) const {
    Judged judged;
    const std::function<void(Violation)> report = [&](Violation found) {
      judged.violations.push_back(std::move(found));
    };
    const auto check = make({header, report});
    for (const Event& event : events) check->feed(event);
    judged.conclusion = check->finish();
    judged.result = judged.violations.empty() ? judged.conclusion.result : Result::violated;
    return judged;
  }
  [[nodiscard]] Judged judge(const CheckKind& kind) const { return judge(kind.make); }
  // By the check of that name in the history's workload.
  [[nodiscard]] Judged judge(std::string_view check) const { return judge(*checks_of(header).find(check)); }

  Header header;
  std::vector<Event> events;

 private:
  void insert(Event event) {
    add_effects(event.body);
    const auto place = std::ranges::upper_bound(events, event.time, {}, &Event::time);
    events.insert(place, std::move(event));
  }

  std::int64_t calls_ = 0;
  std::int64_t faults_ = 0;
  std::map<int, Complete> in_flight_;
};

}  // namespace lockstep::testing
