#pragma once

#include "os/line_pipes.hpp"
#include "os/process_tree.hpp"
#include "runtime/core/world.hpp"
#include "runtime/proxy/proxy.hpp"
#include "targets/process/adapter_process.hpp"
#include "targets/process/init_options.hpp"

namespace lockstep::adapter {

// An adapter's process in real time, with a clock that can be set. Nothing here blocks for long.
class Child {
 public:
  Child(World& world, const InitOptions& init_options);

  // Learns anew which processes belong to it.
  void survey() { tree = ProcessTree(process->pid()); }
  [[nodiscard]] bool obeys_clock() const;
  void set_clock(Duration offset) const;
  // The process is gone soon after.
  void kill();

 private:
  Descriptor clock_;

 public:
  LinePipes pipes;
  std::unique_ptr<GuardedProcess> process;
  ProcessTree tree;
  Signal activity;  // it may have printed, read or ended

 private:
  std::vector<std::unique_ptr<Watch>> watches_;
};

// An adapter's process in real time, with its proxy. Beside its lines, this watches for a start that hangs, a
// log that floods, and starvation.
class LiveProcess final : public AdapterProcess {
 public:
  explicit LiveProcess(AdapterPool& its_pool);

  void dismiss() const override;

 private:
  void send(const std::string& line, ProcessClient* /*cause*/) override { child_->pipes.send(line); }
  [[nodiscard]] std::vector<std::string> end_of_log() const override;
  [[nodiscard]] bool listening() const override { return proxy_.listening(); }
  void opened(RecipeTraits& traits) override;
  void set_frozen(bool frozen) override;
  void terminate() override;
  void set_clock(Duration offset) override { child_->set_clock(offset); }

  Task<> listen();
  Task<> keep_watch();
  void notice_starvation();

  proxy::Proxy proxy_;
  std::unique_ptr<Child> child_;  // null once it is gone
  Time born_;
};

}  // namespace lockstep::adapter
