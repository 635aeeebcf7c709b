#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <boost/core/noncopyable.hpp>

#include "search/trial_runner.hpp"

namespace lockstep::search {

// Runs numbered trials on several servers, and hands them out in order, so that nothing that follows
// depends on how many there are.
class Workers : boost::noncopyable {
 public:
  // Runs on any worker's thread.
  using Job = std::function<TrialResult(TrialRunner&, std::int64_t trial)>;

  Workers(const RunSpec& spec, int jobs, std::int64_t trials, Job job);
  ~Workers();

  // The next trial, or nothing after the last. Throws what that trial threw.
  std::optional<TrialResult> next();

 private:
  void stop();
  void work(int index);
  std::optional<std::int64_t> claim();
  void deliver(std::int64_t trial, std::variant<TrialResult, std::exception_ptr> outcome);

  const RunSpec& spec_;
  const std::int64_t trials_;
  const std::int64_t most_ahead_;
  const Job job_;

  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable ready_;
  std::map<std::int64_t, std::variant<TrialResult, std::exception_ptr>> finished_;
  std::int64_t claimed_ = 0;
  std::int64_t handed_out_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace lockstep::search
