#pragma once

#include <functional>
#include <map>

#include "targets/process/traffic.hpp"

namespace lockstep::adapter {

// Serves what one process asks of the database and the side effect. A request counts among the commands of
// its client, so that each has fault points of its own. Once made, it goes on even if its call is cancelled
// or answered. Only the end of the process stops it.
class StoreRequests {
 public:
  using Send = std::function<void(const std::string& line, ProcessClient* cause)>;

  StoreRequests(Traffic& traffic, proxy::BackgroundTasks& background, Send send)
      : traffic_(traffic), background_(background), send_(std::move(send)) {}

  // Requests may name the member's latest call from now on.
  void note_call(ProcessClient& member);
  // Throws BadMessage.
  void take(StoreRequest request);
  // The member's call is cancelled or answered, so its requests are background work from now on.
  void detach(const ProcessClient& member);
  void abandon_all();

 private:
  // A call that a request may name.
  struct Origin {
    ProcessClient* member = nullptr;
    std::shared_ptr<const Call> call;
    std::weak_ptr<PendingCall> pending;  // expired once the call is quiet
  };

  [[nodiscard]] Origin origin_of(const StoreRequest& request) const;
  [[nodiscard]] std::shared_ptr<Strand> strand_for(const Origin& origin) const;
  Task<> serve(Origin origin, std::shared_ptr<Strand> strand, StoreRequest request);

  Traffic& traffic_;
  proxy::BackgroundTasks& background_;
  Send send_;
  std::map<std::int64_t, Origin> origins_;     // of the latest calls, by their ids in messages
  std::int64_t last_forgotten_ = init_id;      // no id up to this one is among them
  std::map<std::int64_t, Strand*> under_way_;  // by `ask`
};

}  // namespace lockstep::adapter
