#include <cstdlib>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "cli/run_flags.hpp"

namespace lockstep::cli {
namespace {

constexpr int most_shards = 10'000;

struct Engine {
  const char* variable;
  int first;
};

// GitLab, a Kubernetes Indexed Job, CircleCI and Buildkite.
constexpr std::array engines = {Engine{"CI_NODE_INDEX", 1}, Engine{"JOB_COMPLETION_INDEX", 0},
                                Engine{"CIRCLE_NODE_INDEX", 0}, Engine{"BUILDKITE_PARALLEL_JOB", 0}};

int index_from_engine(int count) {
  std::vector<std::string> variables;
  std::optional<int> index;
  for (const auto& [variable, first] : engines) {
    variables.emplace_back(variable);
    const char* text = std::getenv(variable);
    if (text == nullptr || *text == 0) continue;
    const auto given = parse_integer(text);
    if (!given || *given < first || *given >= count + first) {
      throw InputError(fmt::format("--shard auto/{}: {} is \"{}\", but must be from {} to {}", count,
                                   variable, text, first, count + first - 1));
    }
    const int own = static_cast<int>(*given) - first + 1;
    if (index && index != own)
      throw InputError(fmt::format("--shard auto/{}: {} contradicts another CI engine's variable; write I/N",
                                   count, variable));
    index = own;
  }
  if (!index)
    throw InputError(fmt::format("--shard auto/{}: none of {} is set; write I/N", count, listed(variables)));
  return *index;
}

}  // namespace

std::optional<report::Shard> shard_of(const Flags& flags) {
  const auto text = flags.value("shard");
  if (!text) return std::nullopt;
  const std::size_t slash = text->find('/');
  const std::int64_t count =
      slash == std::string::npos ? 0 : parse_integer(text->substr(slash + 1)).value_or(0);
  if (count >= 1 && count <= most_shards) {
    if (text->starts_with("auto/"))
      return report::Shard{index_from_engine(static_cast<int>(count)), static_cast<int>(count)};
    const std::int64_t index = parse_integer(text->substr(0, slash)).value_or(0);
    if (index >= 1 && index <= count) return report::Shard{static_cast<int>(index), static_cast<int>(count)};
  }
  throw InputError(fmt::format("--shard {}: write I/N or auto/N, with I from 1 to N, and N at most {}", *text,
                               most_shards));
}

void refuse_unshardable(const Flags& flags, const std::vector<scenario::Scenario>& scenarios) {
  for (const scenario::Scenario& scenario : scenarios) {
    if (scenario.mode() == Mode::live)
      throw InputError(
          fmt::format("--shard splits the trials of sim, but {} runs live, as one trial", scenario.name()));
  }
  for (const char* flag : {"duration", "exhaustive", "fail-fast"}) {
    if (flags.has(flag))
      throw InputError(fmt::format(
          "--shard cannot go with --{}: shards must know their trials beforehand; use --trials in its place",
          flag));
  }
}

}  // namespace lockstep::cli
