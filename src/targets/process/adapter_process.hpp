#pragma once

#include <unordered_map>

#include "os/line_pipes.hpp"
#include "targets/process/store_requests.hpp"
#include "targets/process/traffic.hpp"

namespace lockstep::adapter {

// What the processes of one adapter have in common.
struct AdapterPool {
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
  int deaths = 0;         // that no fault caused
  std::string last_death;
};

// One process of an adapter, from its start to its end: the protocol, its clients, and the faults on it.
// What the process does wrong is thrown from a background task, as an InputError.
class AdapterProcess : public Traffic {
 public:
  enum class State : std::uint8_t { starting, ready, gone };

  explicit AdapterProcess(AdapterPool& its_pool);

  // Returns when it is gone, or ready and free of earlier faults.
  Task<> await_start();
  void join(ProcessClient& member);
  // The answer arrives in the member's job.
  void ask(ProcessClient& member);
  void cancel(ProcessClient& member);
  // Between calls: has the adapter close its clients. False if it did not.
  Task<bool> close();

  void suspend();
  void resume();
  bool skew(Duration offset);
  // Its members crash.
  void kill();
  // Once it is gone and nothing of its own is under way, lets its members be freed, and returns true.
  bool retire();
  // Lets it end alongside the others, when the background tasks are gone.
  virtual void dismiss() const {}
  // Throws if a call that never ended is the adapter's own fault, and not that of a library waiting on Redis.
  void refuse_if_hung(const ProcessClient::Job& job);

  // For an error that the library let through: throws if the server's confinement caused it. `denial` is the
  // reply that came last, if it was one, since a library may put it in words of its own.
  void check_uncaught(const std::string& error, const std::string& denial, Cause cause) const;

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const RecipeTraits& traits() const { return traits_; }
  // How it ended, if it did so by itself.
  [[nodiscard]] const std::string& ending() const { return ending_; }
  [[noreturn]] void refuse(const std::string& problem) override;

  // Calls that it answered, those among them that were served, and those of these that came with a command.
  struct Counts {
    std::int64_t answered = 0;
    std::int64_t served = 0;
    std::int64_t served_by_redis = 0;
    std::int64_t served_by_store = 0;  // with no command
  } counts;
  [[nodiscard]] bool bypasses() const;
  AdapterPool& pool;

 protected:
  // `cause` is the client on whose behalf it is sent, if any.
  virtual void send(const std::string& line, ProcessClient* cause) = 0;
  [[nodiscard]] virtual std::vector<std::string> end_of_log() const = 0;
  // Some connection of it awaits a reply or a message.
  [[nodiscard]] virtual bool listening() const = 0;
  // It has answered init. This completes its traits.
  virtual void opened(RecipeTraits& traits) = 0;
  virtual void set_frozen(bool frozen) = 0;
  // Ends the process and cuts its connections.
  virtual void terminate() = 0;
  virtual void set_clock(Duration offset) = 0;

  [[nodiscard]] const Rules& rules() const { return pool.init_options.rules; }
  [[nodiscard]] bool has_workers() const { return !workers_.empty(); }
  void take_lines(LinePipes& pipes);
  // It takes calls from now on.
  void become_ready();
  void died(const std::string& how);
  void fail_to_start(const std::string& problem);

  Signal started_;

 private:
  // A call on which the adapter may report notes.
  struct Reporter {
    ProcessClient* member = nullptr;
    Key key{};
    Time asked{};
  };

  void take(std::string_view line);
  void take_opening(const Response& response, std::string_view line);
  void take_notice(const Notice& notice);
  void take_report(const Report& report);
  [[nodiscard]] std::optional<Reporter> reporter_of(std::int64_t request) const;
  void count_unasked_line();
  void check_confinement(const std::string& error) const;
  void broke() override { broken_ = true; }

  State state_ = State::starting;
  RecipeTraits traits_;
  StoreRequests store_requests_;
  std::int64_t last_id_ = init_id;
  std::unordered_map<std::int64_t, ProcessClient*> unanswered_;  // null for a `close`
  std::unordered_map<std::int64_t, Reporter> workers_;           // by the requests that started them
  std::optional<Outcome> closed_;
  std::optional<Duration> clock_offset_;
  int suspensions_ = 0;
  bool broken_ = false;  // one of its connections, at some time
  std::string ending_;
  Time flood_window_{};
  std::int64_t unasked_lines_ = 0;
};

}  // namespace lockstep::adapter
