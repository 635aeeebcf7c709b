#pragma once

#include <unordered_set>

#include "runtime/core/strand.hpp"
#include "runtime/proxy/background_tasks.hpp"
#include "runtime/proxy/tap.hpp"
#include "targets/process/command_patterns.hpp"
#include "targets/process/process_client.hpp"

namespace lockstep::adapter {

// The commands of one process as part of the trial: whose they are, their fault points and their record.
class Traffic : public proxy::Tap {
 public:
  explicit Traffic(proxy::BackgroundTasks& background) : background_(background) {}

  // For the end of the member's call: keeps the call open while a command of it may yet run.
  void cover_leftovers(const ProcessClient& member, const std::shared_ptr<PendingCall>& pending,
                       bool may_resend);
  // Returns when the process has had the time to send what it still has to, or can send nothing more.
  Task<> allow_for_more() const;
  // Frozen, or unable to reach some node.
  [[nodiscard]] bool disturbed() const;
  // A fault keeps some command of it from the server.
  [[nodiscard]] bool holds_commands() const;

  std::vector<ProcessClient*> members;
  std::int64_t commands = 0;  // in the trial, housekeeping aside
  Time last_command = -never;

 protected:
  proxy::BackgroundTasks& background_;
  bool silenced_ = false;                // the process can send nothing more
  std::string last_denial_;              // the reply to its latest command, if that was denied
  CommandPatterns* patterns_ = nullptr;  // if faults go by those
  ProcessClient* cause_ = nullptr;       // whose input the process is acting on, where that is known

  void arrived(const std::shared_ptr<proxy::Flight>& flight) override;
  void finished(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) override;

 private:
  using Flights = std::vector<std::shared_ptr<proxy::Flight>>;

  void reach(Site site, const std::shared_ptr<proxy::Flight>& flight) override;
  void published(const redis::Reply& message) override;

  void note_denial(const proxy::Flight& flight, const redis::Reply* reply);
  [[nodiscard]] bool names_another(const proxy::Flight& flight) const;
  [[nodiscard]] ProcessClient* sender_of(const proxy::Flight& flight) const;
  Task<> hold_until_cancelled(ProcessClient* member, std::shared_ptr<proxy::Flight> flight);
  Task<> linger(std::shared_ptr<PendingCall> pending, Flights flights, bool may_resend);

  std::unordered_set<std::shared_ptr<proxy::Flight>> under_way_;  // those that can change data
  Signal landed_;
};

}  // namespace lockstep::adapter
