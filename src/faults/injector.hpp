#pragma once

#include <deque>

#include "faults/table.hpp"
#include "runtime/core/trial_context.hpp"

namespace lockstep::inline faults {

// The topic of the decisions about that fault: its name, and from the second of a kind on "delay#2".
std::string topic_name(const std::vector<FaultSpec>& specs, std::size_t index);

// At every point of one trial, asks the chooser whether to inject each fault of the scenario.
class Injector {
 public:
  explicit Injector(const std::vector<FaultSpec>& specs);

  void reach(TrialContext& context, const Point& point);
  // How often each spec was injected, in their order.
  [[nodiscard]] std::vector<std::int64_t> injected() const;

 private:
  struct Armed {
    Armed(const FaultSpec& its_spec, std::string its_name)
        : spec(its_spec), name(std::move(its_name)), topic(name, Nature::fault) {}

    const FaultSpec& spec;
    std::string name;
    Topic topic;
    int matches = 0;
    std::int64_t injected = 0;
  };

  std::deque<Armed> armed_;  // a deque, because each topic points into its name
  std::int64_t injections_ = 0;
};

}  // namespace lockstep::inline faults
