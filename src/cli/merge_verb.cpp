#include "base/errors.hpp"
#include "cli/publish.hpp"
#include "run/merge.hpp"

namespace lockstep {
namespace {

constexpr std::string_view help = R"(Usage: lockstep merge DIR... [FLAG...]

Joins the --out folders of all the shards of a run. The digest, verdict, witnesses and exit status are
those of the unsharded run.

  lockstep run lock --shard 1/2 --out one
  lockstep run lock --shard 2/2 --out two
  lockstep merge one two --out whole)";

}  // namespace

Exit merge_verb(const Arguments& arguments) {
  const Flags flags(
      arguments,
      {{"out", "DIR", "where the report goes (default: lockstep-out)"}, baseline_flag(), margin_flag()});
  if (flags.print_help(help)) return Exit::pass;
  if (flags.operands().empty())
    throw InputError("name the shards' folders, as in `lockstep merge one two --out whole`");
  const std::optional<Baseline> baseline = baseline_of(flags);
  const Shards shards(flags.operands());
  const std::string folder = out_path(flags);
  if (shards.includes(folder))
    throw InputError("--out " + folder +
                     ": that is a shard's folder, whose report would be lost; name another");
  OutFolder out(folder);
  return publish(shards.merge(baseline ? &*baseline : nullptr, out.files()), out);
}

}  // namespace lockstep
