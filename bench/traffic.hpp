#pragma once

#include <deque>
#include <memory>

#include "support/workloads.hpp"

// Histories of any size for timing the checks, made by clients of a sound service that lives in memory.
namespace lockstep::bench {

using limiter::Contract;

struct Shape {
  const Schema* workload = &lock::schema;
  Contract contract = Contract::sliding;
  int clients = 50;
  int keys = 1;
  bool scarce = false;  // most calls are refused; otherwise nearly all are granted
  int calls_per_fault = 1000;
  bool never_quiet = false;  // unknown calls may still take effect for good
  bool endless = false;      // one round of a huge stock, or one window of a huge limit
};

// "limiter/fixed clients=50 keys=1 scarce".
std::string title_of(const Shape& shape);
// Those whose titles hold all the words. If there are none, it says so.
std::vector<Shape> named_by(const std::vector<std::string>& words, std::vector<Shape> shapes);

// What a client has been told, and remembers between its calls.
struct Slot {
  int index = 0;
  Complete last{.outcome = Outcome::fail};
};

class Dice {
 public:
  std::int64_t below(std::int64_t bound);
  bool one_in(std::int64_t cases) { return below(cases) == 0; }

 private:
  std::uint64_t throws_ = 0;
};

// One workload's clients and server.
class Service {
 public:
  virtual ~Service() = default;
  virtual Call next_call(const Slot& slot) = 0;
  // Sets the outcome, the value and the fence.
  virtual void run(Complete& call, Time now) = 0;
  // What one client does alone before a round and after it, with nothing else in flight.
  virtual std::optional<Call> next_opening() { return std::nullopt; }
  virtual std::optional<Call> next_closing(const Slot& /*slot*/) { return std::nullopt; }
  // What a client must still do when a round ends.
  virtual std::optional<Call> owed_by(const Slot& /*slot*/) { return std::nullopt; }
};

inline constexpr std::int64_t calls_per_second = 100'000;

Rules rules_of(const Shape& shape);
// Both outlive it.
std::unique_ptr<Service> service_of(const Shape& shape, const Rules& rules);

// At each step a random client goes on, so calls overtake each other far more than on a real server. A fault
// is a pause, an unknown outcome or a crash, and some come with a stall.
class Traffic {
 public:
  Traffic(const Shape& shape, std::int64_t calls);

  // Replaces the events by the next few. Returns false when there are none.
  bool next(std::vector<Event>& events);

  const Header header;

 private:
  struct Client {
    Slot slot;
    Process process{};
    enum class State : std::uint8_t { idle, sent, answered } state = State::idle;
    Time paused_until{};
  };
  struct Aftermath {
    Time due{};
    FaultId fault{};
    std::optional<CallId> quiet;
  };

  void step(Client& client);
  void invoke(Client& client, Call call);
  void inject(Client& client);
  void complete(Client& client);
  void perform(Client& client, Call call);
  void end_faults(Time until);
  void open_round();
  void close_round();
  void record(Process process, Event::Body body) {
    add_effects(body);
    events_->push_back({now_, process, std::move(body)});
  }

  Shape shape_;
  std::unique_ptr<Service> service_;
  Dice dice_;
  std::vector<Client> clients_;
  std::vector<std::int64_t> counters_;  // that the locks guard
  std::deque<Aftermath> aftermaths_;
  std::vector<Event>* events_ = nullptr;
  Time now_{};
  std::int64_t calls_left_;
  std::int64_t left_in_round_ = 0;
  std::int64_t last_call_ = 0;
  std::int64_t last_fault_ = 0;
  std::int32_t last_process_ = 0;
};

}  // namespace lockstep::bench
