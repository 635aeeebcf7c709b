#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/time.hpp"
#include "base/typed.hpp"
#include "cli/publish.hpp"
#include "recheck/recheck.hpp"

namespace lockstep::cli {
namespace {

Duration time_limit_of(const std::string& text) {
  const auto limit = parse_duration(text);
  if (!limit || *limit <= Duration::zero())
    throw InputError(fmt::format("--time-limit {}: write a time with its unit, such as 30s", text));
  return *limit;
}

std::int64_t memory_limit_of(const std::string& text) {
  constexpr std::int64_t largest = 1'000'000;
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::int64_t count = parse_integer(text.substr(0, digits)).value_or(0);
  const std::string unit = plain_name(text.substr(digits));
  const bool gigabytes = unit == "g" || unit == "gb" || unit == "gib";
  if (count < 1 || count > largest || !(gigabytes || unit == "m" || unit == "mb" || unit == "mib"))
    throw InputError(
        fmt::format("--memory-limit {}: write a whole number and a unit, such as 512MiB or 4GiB", text));
  return gigabytes ? count * 1024 : count;
}

linear::Limits limits_of(const Flags& flags, linear::Limits limits) {
  if (const auto time = flags.value("time-limit")) limits.time = time_limit_of(*time);
  if (const auto memory = flags.value("memory-limit")) limits.memory_mib = memory_limit_of(*memory);
  return limits;
}

std::string model_names() { return joined(all_names<jepsen::ModelName>(), ", "); }

std::optional<jepsen::ModelName> model_name_of(const Flags& flags) {
  const auto name = flags.value("model");
  if (!name) return std::nullopt;
  const auto model = choice_named<jepsen::ModelName>(*name, "unknown model");
  for (const char* flag : {"require", "baseline"}) {
    if (flags.has(flag))
      throw InputError(fmt::format("--{} is for lockstep's own histories, not for --model", flag));
  }
  return model;
}

std::optional<std::int64_t> total_amount_of(const Flags& flags) {
  const auto text = flags.value("total-amount");
  if (!text) return std::nullopt;
  const auto total = parse_integer(trimmed(*text));
  if (!total || *total < 0)
    throw InputError(fmt::format("--total-amount {}: write a whole number, 0 or more", *text));
  return total;
}

std::optional<recheck::JepsenModel> model_of(const Flags& flags) {
  using jepsen::ModelName;
  const std::optional<ModelName> name = model_name_of(flags);
  if (flags.has("initial-value") && name != ModelName::cas_register && name != ModelName::multi_register)
    throw InputError("--initial-value is only for --model cas-register and --model multi-register");
  if (flags.has("total-amount") && name != ModelName::bank)
    throw InputError("--total-amount is only for --model bank");
  if (!name) return std::nullopt;
  return recheck::JepsenModel{*name, flags.value("initial-value"), total_amount_of(flags)};
}

Exit perform_check(const Flags& flags) {
  if (flags.operands().size() != 1)
    throw InputError("name one history, as in `lockstep check history.jsonl`");
  const std::optional<recheck::JepsenModel> model = model_of(flags);
  const linear::Limits limits = limits_of(flags, model ? linear::Limits() : linear::no_limits);
  const std::optional<Baseline> baseline = baseline_of(flags);
  TextSource source(flags.operands().front());
  const recheck::Origin origin = recheck::origin_of(source);
  if (model && origin == recheck::Origin::lockstep)
    throw InputError(source.name() +
                     ": this is a history of lockstep's, which names its own rules; leave out --model");
  if (!model && origin == recheck::Origin::other) {
    throw InputError(
        fmt::format("{}:1: not a lockstep history, whose first line has \"format\"; for one of "
                    "Jepsen's, pass --model with one of {}{}",
                    source.name(), model_names(), hidden_cause(line_of(source.text(), 1))));
  }
  OutFolder out(out_path(flags));
  const report::TerminalOptions terminal{.verbose = flags.has("verbose")};
  if (model) return publish({{recheck::check_jepsen_history(source, *model, limits)}}, out, terminal);
  return publish({recheck::check_own_history(
                     std::move(source), {flags.value("require"), baseline ? &*baseline : nullptr, limits})},
                 out, terminal);
}

}  // namespace

Subcommand check_command() {
  return {
      .name = "check",
      .summary = "Judge a saved history, lockstep's or Jepsen's",
      .operands = "HISTORY",
      .description =
          R"(Judges a saved history: lockstep's own, as its run did, or with --model one of Jepsen's, be it EDN, JSON
or a jepsen.log. It may be compressed with zstd, and - is the standard input.)",
      .examples = {{"A run's history, held to a stricter check",
                    "check lockstep-out/histories/demo.lock-set-nx.jsonl --require mutual-exclusion"},
                   {"One of Jepsen's", "check store/latest/history.edn --model cas-register"}},
      .flags = {{"model", "MODEL", "for Jepsen's histories: " + model_names()},
                {"initial-value", "VALUE", "what each register holds at first, written as in the history"},
                {"total-amount", "N", "the money in a bank (default: the total of its first read)"},
                {"require", "CHECK,...", "for lockstep's: the checks that decide, in place of the run's"},
                {"time-limit", "D", "give up after this long (default with --model: 60s)"},
                {"memory-limit", "SIZE", "give up beyond this much (default with --model: 2GiB)"},
                out_flag(),
                baseline_flag(),
                margin_flag(),
                verbose_flag()},
      .perform = perform_check};
}

}  // namespace lockstep::cli
