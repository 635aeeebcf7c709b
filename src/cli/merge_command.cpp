#include "base/errors.hpp"
#include "cli/publish.hpp"
#include "run/merge.hpp"

namespace lockstep::cli {
namespace {

Exit perform_merge(const Flags& flags) {
  if (flags.operands().empty())
    throw InputError("name the shards' folders, as in `lockstep merge one two --out whole`");
  const std::optional<Baseline> baseline = baseline_of(flags);
  const run::Shards shards(flags.operands());
  const std::string folder = out_path(flags);
  if (shards.includes(folder))
    throw InputError("--out " + folder +
                     ": that is a shard's folder, whose report would be lost; name another");
  OutFolder out(folder);
  return publish(shards.merge(baseline ? &*baseline : nullptr, out.files()), out,
                 {.verbose = flags.has("verbose")});
}

}  // namespace

Subcommand merge_command() {
  return {
      .name = "merge",
      .summary = "Join the shards of a run into its one report and verdict",
      .operands = "DIR...",
      .description =
          R"(Joins the --out folders of all the shards of a run. The digest, verdict, witnesses and exit status are
those of the unsharded run.)",
      .examples = {{"On one machine", "run lock --shard 1/2 --out one"},
                   {"On another", "run lock --shard 2/2 --out two"},
                   {"The verdict", "merge one two --out whole"}},
      .flags = {out_flag(), baseline_flag(), margin_flag(), verbose_flag()},
      .perform = perform_merge};
}

}  // namespace lockstep::cli
