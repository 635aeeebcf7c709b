// Violations that fail no run, in words. A pass tells each, so that nobody reads it as "two holders never
// happened".
#pragma once

#include <span>

#include "verdict/result.hpp"

namespace lockstep::report {

// One check, broken for one reason in one or more runs. It holds users' text as it came.
struct KnownLimit {
  enum class Reason : std::uint8_t { expected, in_baseline, tolerated, not_required };

  // "two holders after ttl-expiry (mutual-exclusion, allowed by lock.toml:16)". It names its runs unless it
  // has all `of_runs` of them.
  [[nodiscard]] std::string text(std::size_t of_runs) const;
  // "two holders (mutual-exclusion)".
  [[nodiscard]] std::string brief_text() const;
  // What opens its line.
  [[nodiscard]] std::string_view label() const {
    return reason == Reason::expected ? "Broken as expected" : "Known limit";
  }

  Reason reason{};
  std::string check;
  std::string harm;                  // "two holders"; empty if the check measures none
  std::vector<std::string> causes;   // each is enough; an empty one stands for no fault at all
  std::vector<std::string> sources;  // what allows it
  std::vector<const RunReport*> runs;
};

// The check must be violated, and fail nothing.
KnownLimit known_limit(const RunReport& run, const CheckReport& check);

// Those of the runs that did not fail, by reason.
std::vector<KnownLimit> known_limits(std::span<const RunReport> runs);

// "a and b" for the recipes of a few runs, and "12 runs" for more.
std::string runs_text(const std::vector<const RunReport*>& runs);

}  // namespace lockstep::report
