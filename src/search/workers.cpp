#include "search/workers.hpp"

#include <cassert>

#include "os/cpu.hpp"

namespace lockstep::search {
namespace {

// The reader is woken for this many trials at once, or after a short while, since waking it costs as much as
// several commands.
constexpr std::int64_t batch = 32;
constexpr auto longest_nap = std::chrono::milliseconds(20);

}  // namespace

Workers::Workers(const RunSpec& spec, int jobs, std::int64_t trials, Job job)
    : spec_(spec), trials_(trials), most_ahead_(batch * (jobs + 2)), job_(std::move(job)) {
  try {
    for (int index = 0; index < std::min<std::int64_t>(jobs, trials); ++index)
      threads_.emplace_back([this, index] { work(index); });
  } catch (...) {
    // Those that did start are joined, and would wait for a reader for ever.
    stop();
    throw;
  }
}

Workers::~Workers() { stop(); }

void Workers::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  room_.notify_all();
}

void Workers::work(int index) {
  const CpuPin pin(index);
  std::optional<TrialRunner> runner;
  while (const auto trial = claim()) {
    try {
      if (!runner) runner.emplace(spec_);
      deliver(*trial, job_(*runner, *trial));
    } catch (...) {
      deliver(*trial, std::current_exception());
      return;
    }
  }
}

std::optional<std::int64_t> Workers::claim() {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return stopping_ || claimed_ < handed_out_ + most_ahead_; });
  if (stopping_ || claimed_ == trials_) return std::nullopt;
  return claimed_++;
}

void Workers::deliver(std::int64_t trial, std::variant<TrialResult, std::exception_ptr> outcome) {
  const std::lock_guard lock(mutex_);
  assert(handed_out_ <= trial && trial < claimed_);
  finished_.emplace(trial, std::move(outcome));
  if (std::ssize(finished_) >= batch || claimed_ == trials_) ready_.notify_one();
}

std::optional<TrialResult> Workers::next() {
  std::unique_lock lock(mutex_);
  if (handed_out_ == trials_) return std::nullopt;
  while (!finished_.contains(handed_out_)) ready_.wait_for(lock, longest_nap);
  auto outcome = std::move(finished_.extract(handed_out_++).mapped());
  room_.notify_one();
  if (const auto* error = std::get_if<std::exception_ptr>(&outcome)) std::rethrow_exception(*error);
  return std::get<TrialResult>(std::move(outcome));
}

}  // namespace lockstep::search
