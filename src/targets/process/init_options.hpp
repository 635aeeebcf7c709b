#pragma once

#include <filesystem>

#include "os/scratch_folder.hpp"
#include "workload/plan.hpp"

namespace lockstep::adapter {

class Protocol;
class TargetProcess;

// How to run an adapter or a service, and what to tell it.
struct InitOptions {
  std::string name;  // as error messages name it
  std::string command;
  std::filesystem::path folder;
  const Rules& rules;
  const Option& options;
  std::string prefix;
  Duration timeout{};
  int clients_per_process = 1;
  std::uint64_t seed = 0;
  bool skewable = false;  // its processes start with the library that sets their clocks
  redis::Layout layout;
  int processes = 1;  // that serve the clients
  std::unique_ptr<Protocol> (*make_protocol)(TargetProcess&) = nullptr;
  std::shared_ptr<const ServiceSpec> service;
  std::shared_ptr<const ServersSpec> servers;
  bool needs_scratch = false;
  std::shared_ptr<ScratchFolder> scratch;

  [[nodiscard]] std::string_view noun() const { return service ? "service" : "adapter"; }
  // As in "the adapter `mine`".
  [[nodiscard]] std::string title() const {
    return "the " + std::string(noun()) + (name == "service" && service ? "" : " `" + name + "`");
  }
  // With a scratch folder of its own, if it needs one.
  [[nodiscard]] InitOptions with_new_scratch() const {
    InitOptions own = *this;
    if (needs_scratch) own.scratch = std::make_shared<ScratchFolder>();
    return own;
  }
};

}  // namespace lockstep::adapter
