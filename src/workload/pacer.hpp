#pragma once

#include "workload/client_pool.hpp"
#include "workload/cpu_gauge.hpp"
#include "workload/schedule.hpp"
#include "workload/stretches.hpp"

namespace lockstep::inline workload {

// The course of a trial in real time: the warm-up, the steps of the rate with their readings, and the end.
class Pacer {
 public:
  // `stretches` may be null.
  Pacer(const ClientPool& pool, Stretches* stretches)
      : pool_(pool), stretches_(stretches), gauge_(pool.context) {}

  // Begins when the clients are ready, and ends by beginning the recovery phase; early on an interrupt.
  Task<> run();
  // Until the clients are ready, and the first of them has had its iterations alone.
  Task<> await_start();
  // After the recovery phase has begun.
  Task<> finish() { return gauge_.finish(); }

  // A slot's first client has run its `setup`, or failed to.
  void client_ready();
  // A client begins an iteration.
  void count_iteration();
  [[nodiscard]] bool warming_up() const { return warming_up_ || one_client.closed(); }

  // In an open loop: waits until an iteration is due. Nothing if the recovery phase begins first.
  Task<std::optional<Schedule::Start>> next_iteration();
  void started(const Schedule::Start& due) { started_ += due.warm_up ? 0 : 1; }

  // The last round is a long one, for bugs that take time or many calls to show.
  [[nodiscard]] bool allows_new_round() const;
  void note_new_round() { last_round_ = context_.now(); }

  Gate one_client;  // closed: only the first client runs

 private:
  Task<> run_one_client();
  // False if the load is to end at once.
  Task<bool> sleep_until(Time time);
  // Until `min_iterations` have begun, or seem out of reach.
  Task<> await_iterations();
  Task<> measure(Time start);
  // Of a run without a duration.
  [[nodiscard]] bool has_more_to_do() const;
  Reading take_reading(Time due);

  const ClientPool& pool_;
  Stretches* stretches_;
  TrialContext& context_ = pool_.context;
  const Settings& settings_ = pool_.settings;
  CpuGauge gauge_;
  std::optional<Schedule> schedule_;
  int unready_ = settings_.clients;
  Signal all_ready_;
  Signal begun_;
  Time start_{};
  std::optional<Time> last_round_;
  bool has_begun_ = false;
  bool warming_up_ = settings_.warmup > Duration();
  std::int64_t started_ = 0;
  int lone_iterations_ = 0;
  std::int64_t iterations_due_ = settings_.min_iterations;
};

}  // namespace lockstep::inline workload
