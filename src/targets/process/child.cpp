#include "targets/process/child.hpp"

#include <csignal>

#include <fmt/format.h>
#include <sys/mman.h>

namespace lockstep::adapter {
namespace {

constexpr const char* clock_name = "lockstep-skew";

Descriptor new_clock() {
  Descriptor word(memfd_create(clock_name, MFD_CLOEXEC));
  if (!word || ftruncate(word.number(), sizeof(std::int64_t)) != 0) refuse_another_adapter();
  return word;
}

std::vector<std::string> environment_for(const Descriptor& clock) {
  if (!clock) return {};
  return {preloading("clock_skew.so"), fmt::format("LOCKSTEP_SKEW=/proc/{}/fd/{}", getpid(), clock.number())};
}

}  // namespace

Child::Child(World& world, const InitOptions& init_options)
    : clock_(init_options.skewable ? new_clock() : Descriptor()),
      process(start_in_shell(init_options.command, init_options.folder, environment_for(clock_), pipes)) {
  for (const int descriptor : {pipes.to_child.number(), pipes.from_child.number(), process->descriptor()})
    watches_.push_back(world.watch(descriptor, activity));
}

bool Child::obeys_clock() const { return clock_ && tree.obeys_clock(inode_of(pipes.from_child), clock_name); }

void Child::set_clock(Duration offset) const {
  const std::int64_t word = offset.count();
  if (pwrite(clock_.number(), &word, sizeof word, 0) < 0)
    throw EnvironmentError("cannot set an adapter's clock: " + error_text());
}

void Child::kill() {
  ::kill(-process->pid(), SIGKILL);
  tree.signal(SIGKILL);
  tree = ProcessTree();
  process->dismiss();
}

}  // namespace lockstep::adapter
