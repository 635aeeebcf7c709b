#pragma once

#include "os/line_pipes.hpp"
#include "os/port.hpp"
#include "os/process_tree.hpp"
#include "runtime/core/world.hpp"
#include "runtime/proxy/proxy.hpp"
#include "targets/process/init_options.hpp"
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

// A process in real time, with its proxy. Beside its output, this watches for a start that hangs, a
// log that floods, and starvation.
class LiveProcess final : public TargetProcess {
 public:
  explicit LiveProcess(ProcessPool& its_pool);

  void dismiss() const override;

 private:
  void give_input(std::function<void()> write, ProcessClient* /*cause*/) override { write(); }
  LinePipes& pipes() override { return child_->pipes; }
  Descriptor connect() override;
  [[nodiscard]] std::vector<std::string> end_of_log() const override;
  [[nodiscard]] bool listening() const override { return proxy_.listening(); }
  void opened(RecipeTraits& traits) override;
  void set_frozen(bool frozen) override;
  void terminate() override;
  void set_clock(Duration offset) override { child_->set_clock(offset); }

  [[nodiscard]] Addresses addresses() const;
  Task<> listen();
  Task<> keep_watch();
  void notice_starvation();

  proxy::Proxy proxy_;
  std::unique_ptr<Child> child_;  // null once it is gone
  Time born_;
};

}  // namespace lockstep::adapter
