#pragma once

#include "workload/cpu_gauge.hpp"
#include "workload/schedule.hpp"

namespace lockstep {

// The course of a trial in real time: the warm-up, the steps of the rate with their readings, and the end.
class Pacer {
 public:
  Pacer(Stage& stage, const Settings& settings) : stage_(stage), settings_(settings), gauge_(stage) {}

  // Begins when the clients are seated, and ends by beginning the calm phase; early on an interrupt.
  Task<> run();
  // After the calm phase has begun.
  Task<> finish() { return gauge_.finish(); }

  // A seat's first client has run its `setup`, or failed to.
  void seated();
  [[nodiscard]] bool warming_up() const { return warming_up_; }

  // In an open loop: waits until a turn is due. Nothing if the calm phase begins first.
  Task<std::optional<Schedule::Slot>> next_turn();
  void started(const Schedule::Slot& slot) { started_ += slot.warm_up ? 0 : 1; }

 private:
  // False if the load is to end at once.
  Task<bool> nap_until(Time time);
  Task<> measure(Time start);
  Reading take_reading(Time due);

  Stage& stage_;
  const Settings& settings_;
  CpuGauge gauge_;
  std::optional<Schedule> schedule_;
  int unseated_ = settings_.clients;
  Signal all_seated_;
  Signal begun_;
  bool has_begun_ = false;
  bool warming_up_ = settings_.warmup > Duration();
  std::int64_t started_ = 0;
};

}  // namespace lockstep
