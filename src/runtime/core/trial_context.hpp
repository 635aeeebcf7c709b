// Module runtime/core: what a trial runs on, in either World. Clients and faults are coroutines on one
// thread. They take the time from the World and every decision from the Chooser, so `sim` can repeat a trial.
#pragma once

#include <functional>

#include <boost/core/noncopyable.hpp>

#include "runtime/core/point.hpp"
#include "runtime/core/store.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::inline runtime {

// In real time, a pause that outlasted a longer lock at every point would take many minutes.
inline constexpr Duration longest_lock_outlasted_in_live = std::chrono::seconds(2);

// The state of one trial. It owns the trial's coroutines and actors.
class TrialContext : boost::noncopyable {
 public:
  struct Hooks {
    std::function<void(Event&&)> record;
    std::function<void(TrialContext&, const Point&)> inject;  // may be empty
  };

  TrialContext(World& trial_world, Chooser& trial_chooser, const Rules& trial_rules, Duration command_timeout,
               Hooks hooks);
  ~TrialContext();

  // Returns when `main` ends, or throws what any coroutine threw. The others are then dropped where they
  // stand.
  void run(Task<> main);
  // Runs the task up to its first wait, and leaves it running.
  void spawn(Task<> task);
  void adopt(std::unique_ptr<Actor> actor) { actors_.push_back(std::move(actor)); }
  // Frees the crashed actors that nothing refers to, or a long run would gather them without end.
  void free_crashed();

  [[nodiscard]] Time now() const { return world.now(); }
  Wait sleep(Duration duration) { return {world.scheduler, now() + duration}; }
  Wait wait(Signal& signal, Time deadline = never) { return {world.scheduler, deadline, &signal}; }
  Task<> pass(Gate* gate);
  // Returns early if the recovery phase begins.
  Task<> sleep_until_recovery(Duration duration);

  // How long the request with this label travels; 0 where real sockets see to that.
  Duration request_delay(Label label, bool fault_free);

  // Returns the event's time.
  Time record(Process process, Event::Body&& body);
  // Whether a fault can be injected at all.
  [[nodiscard]] bool injects() const { return !recovering_ && hooks_.inject && !no_faults.closed(); }
  void reach(const Point& point) {
    if (injects()) hooks_.inject(*this, point);
  }

  void begin_recovery();
  [[nodiscard]] bool recovering() const { return recovering_; }

  World& world;
  Chooser& chooser;
  const Rules& rules;
  const Duration timeout;

  Store store;
  Gate no_faults;  // closed: none is injected
  int faults_running = 0;
  int fixed_faults_running = 0;  // apart from those: the ones whose selector has an `nth` or a `chance`
  Duration longest_fault{};
  Duration own_lock{};  // how long the locks last that a service takes for itself, as far as it has shown
  std::int64_t skipped_steps = 0;  // about how many more its polls would have taken at full speed
  bool full_speed = false;         // `sim` slows no call or task for its many steps
  bool overdue = false;            // the calls in flight look as if they will never end
  int undelivered = 0;             // requests of calls that may yet run
  int lingering = 0;               // ended calls whose commands may yet run
  Signal drained;                  // either of those fell to 0

 private:
  struct Root;
  struct RootHook : boost::intrusive::list_base_hook<AutoUnlink> {
    std::coroutine_handle<> handle;
  };

  Root guard(Task<> task, bool ends_trial);
  void start(Task<> task, bool ends_trial);
  void drop_coroutines();

  Hooks hooks_;
  std::vector<std::unique_ptr<Actor>> actors_;
  boost::intrusive::list<RootHook, boost::intrusive::constant_time_size<false>> roots_;
  std::exception_ptr error_;
  Signal recovery_began_;
  bool recovering_ = false;
  bool done_ = false;
};

}  // namespace lockstep::inline runtime
