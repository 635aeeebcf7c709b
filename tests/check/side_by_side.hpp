#pragma once

#include "check/judge.hpp"
#include "support/written_history.hpp"

namespace lockstep::testing {

// A judge has its checks share their bookkeeping. Whether each still finds what it finds alone.
inline bool same_side_by_side(const WrittenHistory& history) {
  const Policy policy;
  Judge judge(history.header, checks_of(history.header), policy);
  for (const Event& event : history.events) judge.feed(event);
  return std::ranges::all_of(judge.finish(), [&](const Findings& together) {
    const Judged alone = history.judge(*together.kind);
    return together.violations == std::ssize(alone.violations) &&
           together.conclusion.result == alone.conclusion.result &&
           (!together.example || together.example->summary == alone.violations.front().summary);
  });
}

// What a judge finds under one check, which tolerates these faults.
inline Findings findings_under(const WrittenHistory& history, const std::string& check,
                               std::vector<std::string> tolerated = {}) {
  const Policy policy{.tolerate = {{check, std::move(tolerated)}}};
  Judge judge(history.header, checks_of(history.header), policy);
  for (const Event& event : history.events) judge.feed(event);
  const std::vector<Findings> all = judge.finish();
  return *std::ranges::find(all, check, [](const Findings& each) { return each.kind->name; });
}

}  // namespace lockstep::testing
