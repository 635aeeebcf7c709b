#pragma once

#include <charconv>

#include "redis/managed/deployment.hpp"
#include "redis/managed/info.hpp"
#include "runtime/core/trial_context.hpp"

namespace lockstep::inline workload {

// Asks the servers for their CPU time, beside the load, so that one that is stopped holds nothing up.
class CpuGauge {
 public:
  explicit CpuGauge(TrialContext& context) : context_(context) {}

  // Records the reading again, with the sum, once every node has answered. After a node has refused or
  // restarted it records no more.
  void complete(const Reading& reading) {
    if (!spoilt_ && context_.world.deployment() != nullptr) context_.spawn(ask(reading));
  }

  // Waits for the answers that are out, as long as a client would.
  Task<> finish() {
    const Time deadline = context_.now() + context_.timeout;
    while (asking_ > 0 && context_.now() < deadline) co_await context_.wait(answered_, deadline);
    spoilt_ = true;
  }

 private:
  static std::optional<Duration> seconds_at(std::string_view info, std::string_view name) {
    constexpr double a_century = 3e9;
    const std::string_view digits = redis::info_field(info, name);
    double seconds = 0;
    const auto error = std::from_chars(digits.begin(), digits.end(), seconds).ec;
    const bool plausible = error == std::errc() && seconds >= 0 && seconds < a_century;
    return plausible ? std::optional(scaled(std::chrono::seconds(1), seconds)) : std::nullopt;
  }

  Task<> ask(Reading reading) {
    ++asking_;
    run_ids_.resize(static_cast<std::size_t>(context_.world.deployment()->essential_nodes()));
    Duration sum{};
    for (std::size_t node = 0; node < run_ids_.size() && !spoilt_; ++node) {
      const std::optional<Duration> cpu = co_await cpu_of(node);
      spoilt_ = spoilt_ || !cpu;
      sum += cpu.value_or(Duration());
    }
    reading.server_cpu = sum;
    if (!spoilt_) context_.record(Process::harness, reading);
    --asking_;
    answered_.notify();
  }

  Task<std::optional<Duration>> cpu_of(std::size_t node) {
    // Before Redis 7, one section or the usual ones are all that INFO takes.
    redis::Command command = {"INFO"};
    const redis::Reply info = co_await context_.world.control(std::move(command), static_cast<int>(node));
    const auto in_kernel = seconds_at(info.text, "used_cpu_sys");
    const auto in_user = seconds_at(info.text, "used_cpu_user");
    const std::string_view run_id = redis::info_field(info.text, "run_id");
    if (run_ids_[node].empty()) run_ids_[node] = run_id;
    if (!in_kernel || !in_user || run_id != run_ids_[node]) co_return std::nullopt;
    co_return *in_kernel + *in_user;
  }

  TrialContext& context_;
  std::vector<std::string> run_ids_;  // by node
  bool spoilt_ = false;
  int asking_ = 0;
  Signal answered_;
};

}  // namespace lockstep::inline workload
