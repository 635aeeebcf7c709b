#include "trial/command_verifier.hpp"

#include <ranges>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <sys/mman.h>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "check/findings.hpp"
#include "os/port.hpp"
#include "targets/process/call_json.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline trial {
namespace {

// A command that is shown all calls again and again may take one part in this many of the run's time.
constexpr int verifying_share = 10;

bool is_about_redis(const std::string& placeholder) {
  return contains(name_list("redis", "redis_host", "redis_port"), placeholder);
}

// A restock empties Redis, and that is all that a recipe has. Anything else only `reset` can empty.
bool outlasts_restock(const Plan& plan) {
  const VerifySpec& spec = *plan.verify;
  const bool restocks = plan.settings.mode == Mode::live && !plan.workload().restock_advice.empty();
  if (!restocks || spec.reset || !plan.adapter) return false;
  const std::vector<std::string>& names = spec.command.names();
  if (std::ranges::none_of(names, is_about_redis)) return true;
  const auto other = std::ranges::find_if_not(names, is_about_redis);
  if (other == names.end()) return false;
  throw InputError(
      fmt::format("{}: the command of [verify] looks at Redis, which each restock in live empties, and at "
                  "{{{}}}, which it "
                  "does not; add a `reset` that empties that too",
                  plan.scenario, *other));
}

// On disk if it can be, since a long run has many calls.
Descriptor file_without_name() {
  Descriptor file(
      open(GuardedProcess::choose_folder().parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!file) file = Descriptor(memfd_create("calls", MFD_CLOEXEC));
  if (!file) throw EnvironmentError("cannot keep the calls for [verify]: " + error_text());
  return file;
}

// The folder and the ports differ each time, and a trial must repeat.
void restore_placeholders(std::string& text, const Placeholders& values) {
  for (const auto& [name, value] : values) {
    if (name == "dir") boost::replace_all(text, value, "{dir}");
    if (name.ends_with("_port")) boost::replace_all(text, ":" + value, ":{" + name + "}");
  }
}

// The shell has the status of a pipeline's last program, and that hides the crash of an earlier one.
bool tells_of_crash(const std::string& line) {
  static constexpr auto starts =
      name_list("Traceback (most recent", "  File \"", "Node.js v", "goroutine ", "Exception in thread",
                "/bin/sh: ", "Killed", "Segmentation fault");
  if (line.ends_with(": not found") || line.ends_with(": command not found")) return true;
  return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); });
}

// As the usual tools word it: cat, psql, sqlite3, jq, redis-cli.
bool tells_of_error(const std::string& line) {
  static constexpr auto words = name_list("error:", "ERROR:", "Error:", "FATAL:", "fatal:", "No such file",
                                          "Permission denied", "Connection refused", "Parse error");
  return contains_any(line, words);
}

// Python indents the second line of a warning, and Node's mentions warnings too.
bool is_warning(const std::string& line) {
  return line.empty() || line.starts_with(' ') || contains_any(plain_name(line), name_list("warn", "notice"));
}

// Whether a command that exited with 0 did not get to look at everything.
bool hides_failure(const std::vector<std::string>& errors, const Template& command, bool may_find) {
  const bool pipes = contains(command.fill([](const std::string& name) { return name; }), '|');
  return std::ranges::any_of(errors, [&](const std::string& line) {
    return tells_of_crash(line) || (may_find && (tells_of_error(line) || (pipes && !is_warning(line))));
  });
}

bool has_findings(std::string_view output) {
  return output.find_first_not_of(" \t\r\n") != std::string::npos;
}

// Completes "the command". Empty if it ran to its end.
std::string failure_of(const CommandRun::Ended& ended, const Template& command, Duration timeout,
                       bool may_find) {
  using enum CommandRun::Ended::How;
  constexpr std::size_t most_lines = 6;
  // An uncaught exception has the status 1 too, but does not come silently.
  const bool found = may_find && ended.status.ends_with("status 1") && has_findings(ended.output);
  std::string failure = ended.status;
  if (ended.how == timed_out) {
    failure = fmt::format("had not ended after {} (verify.timeout)", show_duration(timeout));
  } else if (ended.how == flooded) {
    failure = fmt::format("printed over {} MiB", CommandRun::most_output >> 20U);
  } else if (ended.status.ends_with("status 0")) {
    if (!hides_failure(ended.errors, command, may_find)) return "";
    failure += ", but a part of it seems to have failed (add 2>/dev/null to one that only logs)";
  } else if (found && ended.errors.empty()) {
    return "";
  }
  if (has_findings(ended.output) && ended.how != flooded) {
    const std::string_view output =
        std::string_view(ended.output).substr(ended.output.find_first_not_of("\r\n"));
    failure +=
        fmt::format(", having printed `{}`", shortened(output.substr(0, output.find('\n')), longest_finding));
  }
  if (found) failure += " (exit with 0 if that is a finding)";
  if (ended.errors.empty()) return failure + "; its standard error is empty";
  const std::vector<std::string> last(
      ended.errors.end() - std::min<std::ptrdiff_t>(std::ssize(ended.errors), most_lines),
      ended.errors.end());
  return failure + "; its standard error ends: " + joined(last, " | ");
}

}  // namespace

CommandVerifier::CommandVerifier(TrialContext& context, const Plan& plan, const Target& target)
    : context_(context),
      plan_(plan),
      target_(target),
      keeps_calls_(outlasts_restock(plan)),
      calls_(file_without_name()) {}

void CommandVerifier::observe(const Event& event) {
  constexpr std::size_t batch_bytes = std::size_t{1} << 16U;
  const auto* done = event.as<Complete>();
  if (done == nullptr || done->call.items.empty()) return;
  digest_ = hash_event(digest_, event);
  unwritten_ += adapter::past_call_line({event.process, event.time, *done}, round_, context_);
  if (unwritten_.size() >= batch_bytes) write_calls();
}

void CommandVerifier::write_calls() {
  for (std::string_view rest = unwritten_; !rest.empty();) {
    const ssize_t size = uninterrupted([&] { return write(calls_.number(), rest.data(), rest.size()); });
    if (size <= 0)
      throw EnvironmentError("cannot keep the calls for [verify]: " + error_text() +
                             "; set TMPDIR to a folder with free space");
    rest.remove_prefix(static_cast<std::size_t>(size));
  }
  unwritten_.clear();
}

Placeholders CommandVerifier::values_for(const Template& command) {
  Placeholders values = target_.placeholders();
  if (!values.contains("dir") && spec_.uses("dir")) {
    if (!scratch_) scratch_.emplace();
    values["dir"] = scratch_->path();
  }
  if (std::ranges::any_of(command.names(), is_about_redis)) {
    values["redis_host"] = loopback;
    values["redis_port"] = redis_->port();
    values["redis"] = fmt::format("redis://{}:{}", loopback, values["redis_port"]);
  }
  return values;
}

Task<CommandVerifier::Ran> CommandVerifier::run(const Template* command, VerifySpec::Hangs* hangs,
                                                int input) {
  {
    // A trial that is run again must end as it did before.
    const std::lock_guard lock(hangs->mutex);
    if (!hangs->first.empty() && !hangs->completed.contains(digest_)) co_return Ran{hangs->first};
  }
  const Placeholders values = values_for(*command);
  // The prefix is the user's text, so it stays out of the command line.
  CommandRun running({command->fill(values),
                      spec_.folder,
                      {"LOCKSTEP_PREFIX=" + plan_.settings.prefix},
                      input,
                      spec_.timeout});
  co_await redis_->serve_until_done(&running);
  CommandRun::Ended ended = running.take();
  restore_placeholders(ended.output, values);
  Ran ran{failure_of(ended, *command, spec_.timeout, command == &spec_.command), std::move(ended.output)};
  restore_placeholders(ran.failure, values);

  const std::lock_guard lock(hangs->mutex);
  if (ended.how != CommandRun::Ended::How::by_itself && hangs->first.empty()) hangs->first = ran.failure;
  if (ended.how == CommandRun::Ended::How::by_itself && context_.world.simulated() && input >= 0)
    hangs->completed.insert(digest_);
  co_return ran;
}

Task<> CommandVerifier::begin_round() {
  if (++round_ > 1 && !keeps_calls_) {
    calls_ = file_without_name();
    unwritten_.clear();
    told_.clear();
  }
  if (!spec_.reset) co_return;
  const Ran ran = co_await run(&*spec_.reset, &spec_.hangs_of_reset, -1);
  if (!ran.failure.empty()) throw ResetFailed("the `reset` of [verify] " + ran.failure);
}

std::string CommandVerifier::new_findings(std::string_view output) {
  std::vector<std::string> findings;
  for (const auto part : std::views::split(output, '\n')) {
    std::string_view line(part.begin(), part.end());
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (has_findings(line) && told_.insert(hash_text(line)).second)
      findings.push_back(shortened(line, longest_finding));
    if (findings.size() == most_findings) break;
  }
  return joined(findings, "\n");
}

Task<> CommandVerifier::verify(CallId id) {
  write_calls();
  // Opened anew, so that the command reads from the start and cannot write.
  const Descriptor input(
      open(fmt::format("/proc/self/fd/{}", calls_.number()).c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) throw EnvironmentError("cannot read the calls for [verify]: " + error_text());
  Complete result{.call = {.id = id, .op = Op::verify, .subject = of_verify_command}};
  result.started = context_.record(Process::harness, Invoke{result.call});
  const Ran ran = co_await run(&spec_.command, &spec_.hangs_of_command, input.number());
  if (ran.failure.empty()) {
    result.detail = new_findings(ran.output);
    result.outcome = result.detail.empty() ? Outcome::ok : Outcome::fail;
  } else {
    result.outcome = Outcome::info;
    result.cause = Cause::raised;
    result.detail = "the command " + ran.failure;
  }
  next_due_ = result.started + (verifying_share * (context_.now() - result.started));
  context_.record(Process::harness, std::move(result));
}

}  // namespace lockstep::inline trial
