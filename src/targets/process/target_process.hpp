#pragma once

#include "os/line_pipes.hpp"
#include "targets/process/traffic.hpp"

namespace lockstep::adapter {

// What the processes of one adapter or service have in common.
struct ProcessPool {
  InitOptions init_options;
  proxy::BackgroundTasks& background;
  RecipeTraits traits;
  bool punctual = false;  // in `sim`: timers that send nothing fire on time too
  bool faults_began = false;
  bool has_answered = false;  // a call, in any of its processes
  Time stalled_until{};
  int processes = 0;  // alive
  int starting = 0;
  Time next_crash_at{};   // when the newest process has run for as long as it took to start
  int failed_starts = 0;  // in a row
  CommandPatterns patterns;
  int deaths = 0;  // that no fault caused
  std::string last_death;
};

// The shell's statuses for a file that it cannot run, and for one that it cannot find.
inline bool never_ran(std::string_view ending) {
  return ending.ends_with(" 126") || ending.ends_with(" 127");
}

// What lockstep and a process say to each other: an adapter's lines, or HTTP.
class Protocol : boost::noncopyable {
 public:
  virtual ~Protocol() = default;

  // The process has begun to start. This leads to its `take_traits`, or to its `fail_to_start`.
  virtual void open(const Addresses& addresses) = 0;
  virtual void take_output(LinePipes& /*pipes*/) {}
  // The process is gone.
  virtual void end() = 0;
  // Only in `live`.
  virtual void note_request(const proxy::Flight& /*flight*/) {}
  virtual void note_reply(const proxy::Flight& /*flight*/, const redis::Reply& /*reply*/) {}
  [[nodiscard]] virtual bool has_workers() const { return false; }

  // For errors. The first completes "exited with status 1", and the second "it".
  [[nodiscard]] virtual std::string early_end(const std::string& how, const std::string& log) const = 0;
  [[nodiscard]] virtual std::string unready(Duration after) const = 0;
};

// One process of an adapter or a service, from its start to its end: its clients, and the faults on it. What
// the process does wrong is thrown from a background task, as an InputError.
class TargetProcess : public Traffic {
 public:
  enum class State : std::uint8_t { starting, ready, gone };

  explicit TargetProcess(ProcessPool& its_pool);

  // Returns when it is gone, or ready and free of earlier faults.
  Task<> await_start();
  void join(ProcessClient& member);

  void suspend();
  void resume();
  bool skew(Duration offset);
  // Its members crash.
  void kill();
  // Once it is gone and nothing of its own is under way, lets its members be freed, and returns true.
  bool retire();
  // Lets it end alongside the others, when the background tasks are gone.
  virtual void dismiss() const {}

  // For its protocol:

  // Calls `write` when the process may have its next input, which is on behalf of `cause`, if of any client.
  virtual void give_input(std::function<void()> write, ProcessClient* cause) = 0;
  // Only an adapter is connected to these.
  virtual LinePipes& pipes() = 0;
  // To a service's port. No descriptor if it does not listen.
  virtual Descriptor connect() = 0;
  // Some connection of it awaits a reply or a message.
  [[nodiscard]] virtual bool listening() const = 0;
  // It takes calls from now on.
  void take_traits(RecipeTraits declared);
  void fail_to_start(const std::string& problem);
  [[noreturn]] void refuse(const std::string& problem) override;
  // Throws if the server's confinement caused the error.
  void check_confinement(const std::string& error) const;
  // The same for one that the library let through. `denial` is the reply that came last, if it was one, since
  // a library may put it in words of its own.
  void check_uncaught(const std::string& error, const std::string& denial, Cause cause) const;

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const RecipeTraits& traits() const { return traits_; }
  // How it ended, if it did so by itself.
  [[nodiscard]] const std::string& ending() const { return ending_; }
  // One of its connections has, at some time.
  [[nodiscard]] bool has_broken() const { return broken_; }

  // Calls that it answered, those among them that were served, and those of these that came with a command.
  struct Counts {
    std::int64_t answered = 0;
    std::int64_t served = 0;
    std::int64_t served_by_redis = 0;
    std::int64_t served_by_store = 0;  // with no command
  } counts;
  void count_answer(const Complete& result, bool sent_commands, bool used_store);
  [[nodiscard]] bool bypasses() const;

  ProcessPool& pool;
  const std::unique_ptr<Protocol> protocol;
  bool called = false;

 protected:
  [[nodiscard]] virtual std::vector<std::string> end_of_log() const = 0;
  // It has become ready. This completes its traits.
  virtual void opened(RecipeTraits& traits) = 0;
  virtual void set_frozen(bool frozen) = 0;
  // Ends the process and cuts its connections.
  virtual void terminate() = 0;
  virtual void set_clock(Duration offset) = 0;

  [[nodiscard]] const Rules& rules() const { return pool.init_options.rules; }
  void become_ready();
  void died(const std::string& how);

  Signal started_;

 private:
  void broke() override { broken_ = true; }

  State state_ = State::starting;
  RecipeTraits traits_;
  std::optional<Duration> clock_offset_;
  int suspensions_ = 0;
  bool broken_ = false;
  std::string ending_;
};

}  // namespace lockstep::adapter
