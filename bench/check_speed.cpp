// check_bench [WORD...]: each check's events a second, and the whole judge's time a call, for the shapes of
// history whose names hold all the words.
//
// The histories come from clients of a sound service in memory: 50 or 10,000 clients, on 1 or 10,000 keys,
// mostly refused or nearly all granted. A random client goes on at each step, so calls overtake each other
// more than on a server. One call in 1,000 meets a pause, an unknown outcome or a crash. Only events that the
// checks are fed count. The benchmark fails if a check raises an alarm or gives up.
//
// A judge is all of a workload's checks and the test of demand. They share state, so it costs less than their
// sum. With thousands of clients or keys the time goes in waiting for memory, and a busy machine can halve
// the speed.

#include <ctime>

#include <fmt/format.h>

#include "check/judge.hpp"
#include "traffic.hpp"

namespace lockstep::bench {
namespace {

constexpr std::int64_t calls = 600'000;
constexpr std::size_t events_per_stretch = 200'000;

// Adds up the CPU time of pieces of work.
class Stopwatch {
 public:
  template <typename Work>
  void time(Work work) {
    const double start = cpu_seconds();
    work();
    seconds_ += cpu_seconds() - start;
  }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  static double cpu_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) / 1e9);
  }

  double seconds_ = 0;
};

struct Timed {
  std::string_view name;
  std::unique_ptr<Check> check;
  Stopwatch watch;
};

// The judge is fed as the events are made, as in a run, and each check alone from a stretch of them. Returns
// whether they all judged the history and found it sound: otherwise they may be fast for the wrong reason.
bool measure(const Shape& shape) {
  Traffic traffic(shape, calls);
  const std::function<void(Violation)> ignore = [](const Violation&) {};
  std::vector<Timed> checks;
  for (const CheckKind& kind : checks_of(traffic.header).kinds)
    checks.push_back({kind.name, kind.make({traffic.header, ignore})});
  const Policy policy;
  Judge judge(traffic.header, checks_of(traffic.header), policy);
  Stopwatch whole;

  std::vector<Event> stretch;
  const auto feed_checks = [&] {
    for (Timed& each : checks) {
      each.watch.time(
          [&] { std::ranges::for_each(stretch, [&](const Event& event) { each.check->feed(event); }); });
    }
    stretch.clear();
  };

  double events = 0;
  std::array<double, 3> outcomes{};
  for (std::vector<Event> batch; traffic.next(batch); events += static_cast<double>(batch.size())) {
    for (const Event& event : batch) {
      if (const auto* done = event.as<Complete>()) ++outcomes.at(number(done->outcome));
    }
    whole.time([&] { std::ranges::for_each(batch, [&](const Event& event) { judge.feed(event); }); });
    stretch.insert(stretch.end(), batch.begin(), batch.end());
    if (stretch.size() >= events_per_stretch) feed_checks();
  }
  feed_checks();
  std::vector<Findings> findings;
  whole.time([&] { findings = judge.finish(); });

  const double completed = outcomes[0] + outcomes[1] + outcomes[2];
  fmt::print("{}: {:.0f}% refused; the judge takes {:.0f} ns a call\n   ", title_of(shape),
             100 * outcomes[number(Outcome::fail)] / completed, 1e9 * whole.seconds() / completed);
  for (Timed& each : checks) {
    each.watch.time([&] { each.check->finish(); });
    fmt::print(" {} {:.1f}", each.name, events / each.watch.seconds() / 1e6);
  }
  fmt::print("\n");
  bool sound = true;
  for (const Findings& found : findings) {
    if (!found.example && !found.conclusion.unjudged) continue;
    fmt::print("    {}: {}\n", found.kind->name,
               found.example ? found.example->summary : found.conclusion.reason);
    sound = false;
  }
  return sound;
}

std::vector<Shape> shapes() {
  std::vector<Shape> all;
  const auto add = [&](const Schema* workload, Contract contract) {
    for (const int clients : {50, 10'000}) {
      for (const int keys : {1, 10'000}) {
        for (const bool scarce : {true, false}) {
          // How often these are refused follows from their clients and keys.
          const bool by_crowding = workload == &lock::schema || workload == &cas_register::schema;
          if (!by_crowding || scarce == (keys == 1))
            all.push_back({workload, contract, clients, keys, scarce});
        }
      }
    }
  };
  for (const Schema* workload : {&lock::schema, &stock::schema, &cas_register::schema, &queue::schema})
    add(workload, {});
  for (const Contract contract : {Contract::sliding, Contract::fixed, Contract::aligned, Contract::bucket})
    add(&limiter::schema, contract);
  return all;
}

}  // namespace
}  // namespace lockstep::bench

int main(int argc, char** argv) {
  using namespace lockstep::bench;
  const std::vector<Shape> chosen = named_by({argv + 1, argv + argc}, shapes());
  if (chosen.empty()) return 2;
  fmt::print("Each check's figure is in millions of events a second.\n");
  bool sound = true;
  for (const Shape& shape : chosen) sound = measure(shape) && sound;
  return sound ? 0 : 1;
}
