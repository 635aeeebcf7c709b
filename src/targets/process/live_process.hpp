#pragma once

#include "os/line_pipes.hpp"
#include "os/port.hpp"
#include "os/process_tree.hpp"
#include "runtime/core/world.hpp"
#include "runtime/proxy/proxy.hpp"
#include "targets/process/init_options.hpp"
#include "targets/process/server_proxy.hpp"
#include "targets/process/target_process.hpp"

namespace lockstep::adapter {

// A process in real time, with a clock that can be set. Nothing here blocks for long.
class Child {
 public:
  Child(World& world, const InitOptions& init_options, const Addresses& addresses);

  // Learns anew which processes belong to it.
  void survey() { tree = ProcessTree(process->pid()); }
  [[nodiscard]] bool obeys_clock() const;
  void set_clock(Duration offset) const;
  // The process is gone soon after.
  void kill();

 private:
  Descriptor clock_;

 public:
  std::optional<Port> port;  // of a service
  LinePipes pipes;
  std::unique_ptr<GuardedProcess> process;
  ProcessTree tree;
  Signal activity;  // it may have printed, read or ended

 private:
  std::vector<std::unique_ptr<Watch>> watches_;
};

// Records a stall if the machine has lately kept one of the tree's threads from running.
void notice_starvation(ProcessPool& pool, ProcessTree& tree);

// A process in real time, with its proxies. Beside its output, this watches for a start that hangs, a
// log that floods, and starvation.
class LiveProcess final : public TargetProcess {
 public:
  LiveProcess(ProcessPool& its_pool, ServerSet& servers);

  void dismiss() const override;

 private:
  void give_input(std::function<void()> write, ProcessClient* /*cause*/) override { write(); }
  LinePipes& pipes() override { return child_->pipes; }
  Descriptor connect() override;
  [[nodiscard]] std::vector<std::string> end_of_log() const override;
  [[nodiscard]] bool listening() const override;
  void arrived(const std::shared_ptr<proxy::Flight>& flight) override;
  void finished(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) override;
  void opened(RecipeTraits& traits) override;
  void set_frozen(bool frozen) override;
  void terminate() override;
  void set_clock(Duration offset) override { child_->set_clock(offset); }

  [[nodiscard]] Addresses addresses() const;
  Task<> listen();
  Task<> keep_watch();

  ServerSet& servers_;
  proxy::Proxy proxy_;
  std::deque<ServerProxy> server_proxies_;
  std::unique_ptr<Child> child_;  // null once it is gone
  Time born_;
};

}  // namespace lockstep::adapter
