// The linearizability checker's time and memory: on generated histories, or on the files that are named.
//
//   linear_bench [WORD]            the cases whose names hold the word
//   linear_bench MODEL FILE...     the best of several passes over all the files
//
// The generated histories are of an honest object, in EDN. One call in a hundred has an unknown outcome, and
// half of those take effect, some much later. The memory includes two copies of the text.
//
// For the comparison in docs/performance.md, Porcupine (Go 1.26) had the fastest of four models that were
// tried: one-byte states with Equal and Hash, and without failed calls and unknown reads. Neither side
// explained its violations.

#include <ctime>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check/jepsen/judgement.hpp"
#include "check/jepsen/reader.hpp"
#include "os/files.hpp"
#include "support/jepsen_histories.hpp"

namespace lockstep::bench {
namespace {

using testing::Traffic;

constexpr linear::Limits limits{.time = std::chrono::seconds(20)};

struct Case {
  std::string name;
  Traffic traffic;
};

const std::vector<Case> cases = {
    {"register", {.calls = 100'000}},
    {"register", {.calls = 1'000'000}},
    {"register, unique values", {.calls = 1'000'000, .values = 0}},
    {"register, 1,000 values", {.calls = 1'000'000, .values = 1000}},
    {"register, wide", {.clients = 20, .calls = 20'000}},
    {"register, wide", {.clients = 20, .calls = 200'000}},
    {"register, wide, 1,000 values", {.clients = 20, .calls = 200'000, .values = 1000}},
    {"register, wide, unique values", {.clients = 1000, .calls = 200'000, .values = 0}},
    {"stale read, unique values", {.calls = 10'000, .values = 0, .plant_at = 9000}},
    {"stale read, 1,000 values", {.clients = 20, .calls = 10'000, .values = 1000, .plant_at = 9000}},
    {"mutex", {.model = "mutex", .calls = 1'000'000}},
    {"double grant", {.model = "mutex", .calls = 10'000, .plant_at = 9000}},
    {"kv, 10 keys", {.model = "kv", .clients = 50, .calls = 100'000, .keys = 10}},
    {"kv, 10 keys, stale get", {.model = "kv", .clients = 50, .calls = 10'000, .keys = 10, .plant_at = 9000}},
    {"multi-register, 10 keys", {.model = "multi-register", .clients = 20, .calls = 100'000, .keys = 10}},
    {"limit", {.clients = 50, .calls = 10'000}},
    {"limit", {.clients = 200, .calls = 10'000}},
    {"limit, 1,000 values", {.clients = 40, .calls = 10'000, .values = 1000}},
    {"limit, 1,000 values", {.clients = 80, .calls = 10'000, .values = 1000}},
    {"limit, kv on one key", {.model = "kv", .clients = 50, .calls = 10'000}},
};

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Timing {
  double reading = 0;
  double checking = 0;
  linear::Answer answer{};
};

Timing measure(const std::string& text, const std::string& model, linear::Budget& budget) {
  const double began = cpu_seconds();
  TextSource source("history", text);
  jepsen::History history(source.name(), budget);
  jepsen::read(source, history);
  const double read = cpu_seconds();
  const auto answer =
      jepsen::judge(history, named<jepsen::ModelName>(model).value(), budget, {}, false).answer;
  return {read - began, cpu_seconds() - read, answer};
}

// In a process of its own, whose peak memory is then the case's, with two copies of its text.
void run(const Case& each) {
  std::fflush(stdout);
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  const Traffic& traffic = each.traffic;
  const std::string text = testing::Generator(traffic).edn;
  linear::Budget budget(limits);
  const Timing timing = measure(text, traffic.model, budget);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:<32}{:>8}{:>10}{:>10.3f}{:>10.3f}{:>8}  {}\n", each.name, traffic.clients, traffic.calls,
             timing.reading, timing.checking, usage.ru_maxrss / 1024, name_of(timing.answer));
  std::fflush(stdout);
  _exit(0);
}

void time_files(const std::string& model, std::span<const std::string> paths) {
  constexpr int passes = 20;
  std::vector<std::string> texts;
  for (const std::string& path : paths) texts.push_back(read_text_file(path, std::size_t{1} << 30U));
  Timing best{1e9, 1e9};
  std::map<linear::Answer, int> answers;
  for (int pass = 0; pass < passes; ++pass) {
    linear::Budget budget(limits);
    Timing sum;
    for (const std::string& text : texts) {
      const Timing timing = measure(text, model, budget);
      sum = {sum.reading + timing.reading, sum.checking + timing.checking};
      ++answers[timing.answer];
    }
    best = {std::min(best.reading, sum.reading), std::min(best.checking, sum.checking)};
  }
  fmt::print("reading {:.2f} ms, checking {:.2f} ms\n", 1000 * best.reading, 1000 * best.checking);
  for (const auto& [answer, count] : answers) fmt::print("{} {}\n", count / passes, name_of(answer));
}

}  // namespace
}  // namespace lockstep::bench

int main(int count, char** words) {
  using namespace lockstep::bench;
  const std::vector<std::string> arguments(words + 1, words + count);
  try {
    if (arguments.size() > 1) {
      time_files(arguments.front(), std::span(arguments).subspan(1));
      return 0;
    }
    fmt::print("{:<32}{:>8}{:>10}{:>10}{:>10}{:>8}  answer\n", "case", "clients", "calls", "read s",
               "check s", "MiB");
    for (const Case& each : cases) {
      if (arguments.empty() || each.name.find(arguments.front()) != std::string::npos) run(each);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
