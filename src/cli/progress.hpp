#pragma once

#include <chrono>
#include <string>

#include <boost/core/noncopyable.hpp>

namespace lockstep::cli {

// Shows on standard error how far a run is: as a bar on a terminal, as plain lines elsewhere and in CI.
class Progress : boost::noncopyable {
 public:
  explicit Progress(const std::string& title);
  ~Progress();

  void show(double share);
  void finish(std::string_view outcome) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string title_;
  bool bar_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

}  // namespace lockstep::cli
