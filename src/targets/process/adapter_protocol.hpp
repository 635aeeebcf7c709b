#pragma once

#include <unordered_map>

#include "targets/process/store_requests.hpp"
#include "targets/process/target_process.hpp"

namespace lockstep::adapter {

// The conversation with one process of an adapter, in lines of JSON.
class AdapterProtocol final : public Protocol {
 public:
  explicit AdapterProtocol(TargetProcess& process);

  // The answer arrives in the member's job. `past` is for `verify`, and otherwise null.
  void ask(ProcessClient& member, const std::vector<PastCall>* past);
  void cancel(ProcessClient& member);
  // Between calls: has the adapter close its clients. False if it did not.
  Task<bool> close();
  // Throws if a call that never ended is the adapter's own fault, and not that of a library waiting on Redis.
  void refuse_if_hung(const ProcessClient::Job& job);

 private:
  using State = TargetProcess::State;

  void open(const Addresses& addresses) override;
  void take_output(LinePipes& pipes) override;
  void end() override { store_requests_.abandon_all(); }
  [[nodiscard]] bool has_workers() const override { return !workers_.empty(); }
  [[nodiscard]] std::string early_end(const std::string& how, const std::string& log) const override;
  [[nodiscard]] std::string unready(Duration after) const override;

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
  void send(std::string line, ProcessClient* cause);
  [[nodiscard]] const Rules& rules() const { return pool_.init_options.rules; }

  TargetProcess& process_;
  ProcessPool& pool_ = process_.pool;
  proxy::BackgroundTasks& background_ = pool_.background;
  StoreRequests store_requests_;
  std::int64_t last_id_ = init_id;
  std::int64_t rounds_verified_ = 0;
  std::unordered_map<std::int64_t, ProcessClient*> unanswered_;  // null for a `close`
  std::unordered_map<std::int64_t, Reporter> workers_;           // by the requests that started them
  std::optional<Outcome> closed_;
  Signal closing_;
  Time flood_window_{};
  std::int64_t unasked_lines_ = 0;
};

std::unique_ptr<Protocol> make_adapter_protocol(TargetProcess& process);

// Of a process of an adapter.
inline AdapterProtocol& protocol_of(TargetProcess& process) {
  return static_cast<AdapterProtocol&>(*process.protocol);
}

}  // namespace lockstep::adapter
