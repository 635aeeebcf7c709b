#pragma once

#include "report/spans.hpp"

namespace lockstep {

// What one violation cost: "30" "units oversold".
struct Harm {
  std::string amount;
  std::string what;
};

// A stretch in which the violation's holders were more than the permits.
struct Crowding {
  Time from{};
  Time to{};  // `never`: it outlasts the events at hand
};

std::vector<Crowding> crowdings_of(const Scene& scene, const std::vector<Span>& spans);

// Unknown outcomes are read in the recipe's favour. Empty if the events at hand prove no figure.
std::vector<Harm> damage_of(const Scene& scene, const std::vector<Crowding>& crowdings);

}  // namespace lockstep
