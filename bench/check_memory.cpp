// check_memory_bench [WORD...]: the most heap that a judge holds, over a history and over one ten times as
// long, for the shapes whose names hold all the words.
//
// There are 50 clients and 100 keys, and one call in 8 meets a fault, so that the checks' limits are reached.
// "Never quiet" means that every unknown call may still take effect for good.

#include <cstdlib>
#include <new>

#include <fmt/format.h>
#include <malloc.h>

#include "check/judge.hpp"
#include "traffic.hpp"

namespace {

// Only what the judge allocates and frees is counted.
bool counting = false;
std::int64_t held = 0;
std::int64_t most_held = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  if (counting) held += static_cast<std::int64_t>(malloc_usable_size(memory));
  most_held = std::max(most_held, held);
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (counting) held -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace lockstep::bench {
namespace {

constexpr double most_megabytes = 500;

// Returns the megabytes, and notes the checks that gave up or raised an alarm.
double measure(const Shape& shape, std::int64_t length, std::string& notes) {
  Traffic traffic(shape, length);
  const Policy policy;
  Judge judge(traffic.header, checks_of(traffic.header), policy);
  held = most_held = 0;
  for (std::vector<Event> batch; traffic.next(batch); counting = false) {
    counting = true;
    for (const Event& event : batch) judge.feed(event);
  }
  counting = true;
  const std::vector<Findings> findings = judge.finish();
  counting = false;
  for (const Findings& found : findings) {
    if (found.example) notes += fmt::format(" {} VIOLATED;", found.kind->name);
    if (found.conclusion.unjudged) notes += fmt::format(" {} gave up;", found.kind->name);
  }
  return static_cast<double>(most_held) / 1e6;
}

std::vector<Shape> shapes() {
  std::vector<Shape> all;
  for (const Schema* workload :
       {&lock::schema, &stock::schema, &limiter::schema, &cas_register::schema, &queue::schema}) {
    all.push_back({.workload = workload, .keys = 100, .scarce = true, .calls_per_fault = 8});
    all.push_back(all.back());
    all.back().never_quiet = true;
  }
  all.push_back({.workload = &limiter::schema, .contract = Contract::fixed, .keys = 10'000});
  all.push_back({.workload = &stock::schema, .endless = true});
  all.push_back({.workload = &limiter::schema, .endless = true});
  return all;
}

}  // namespace
}  // namespace lockstep::bench

int main(int argc, char** argv) {
  using namespace lockstep::bench;
  const std::vector<Shape> chosen = named_by({argv + 1, argv + argc}, shapes());
  if (chosen.empty()) return 2;
  bool bounded = true;
  for (const Shape& shape : chosen) {
    fmt::print("{}\n", title_of(shape));
    // The shorter history is long enough to reach the limits that it is about.
    const std::int64_t calls = shape.endless ? 2'500'000 : 1'000'000;
    for (const std::int64_t length : {calls, 10 * calls}) {
      std::string notes;
      const double megabytes = measure(shape, length, notes);
      fmt::print("    {:>9} calls {:6.1f} MB{}\n", length, megabytes, notes);
      std::fflush(stdout);
      bounded = bounded && megabytes < most_megabytes;
    }
  }
  return bounded ? 0 : 1;
}
