#pragma once

#include "faults/declared_servers.hpp"
#include "runtime/core/strand.hpp"
#include "targets/process/messages.hpp"
#include "workload/client.hpp"

namespace lockstep::adapter {

// A client as its process sees it.
class ProcessClient : public Client, public ServerUser {
 public:
  using Client::Client;

  // Its latest call.
  struct Job {
    // For a command, or a request to the store.
    Label take_label(bool background) {
      // Distinct from the steps of an iteration.
      constexpr int background_steps = 100;
      Label taken = label;
      label.point += 2;
      if (background) taken.step += background_steps;
      return taken;
    }

    std::shared_ptr<const Call> call;
    std::weak_ptr<PendingCall> pending;
    std::string subject;             // as the adapter is told it
    std::vector<std::string> words;  // of a request to a service: the other values in it
    Label label;                     // of its next command
    bool fault_free = false;
    bool running = false;
    bool cancelled = false;
    bool used_store = false;
    std::int64_t request = 0;
    Time asked{};
    const Connection* connection = nullptr;  // of its latest command; only compared
    std::string denial;                      // the reply to its latest command, if that was denied
    std::optional<Response> response;
    Cause abandoned = Cause::none;
    StepPace pace{.steps_per_time_scale = 400};  // a library has timeouts, which a longer step could pass
    std::map<std::pair<int, std::uint64_t>, int> sent;  // in `sim`: how often, by node and kind of command
  };
  // Its latest hold.
  struct Hold {
    std::int64_t token = 0;
    std::string token_text;
    Time asked{};
  };

  // Its process is gone.
  virtual void lose_process(TrialContext& context) {
    dead = true;
    context.record(process, Crashed{});
    if (job.abandoned == Cause::none) job.abandoned = Cause::crash;
    changed.notify();
  }

  Job job;
  Hold hold;
  int commands_under_way = 0;
  Signal changed;
};

}  // namespace lockstep::adapter
