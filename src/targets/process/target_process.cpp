#include "targets/process/target_process.hpp"

#include <cassert>

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/table.hpp"
#include "redis/managed/deployment.hpp"
#include "workload/servers_spec.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr int most_failed_starts = 20;

// Of a stack trace, the line that names the error says most.
std::string error_line(const std::vector<std::string>& log) {
  const auto error = std::find_if(log.rbegin(), log.rend(), [](const std::string& line) {
    return !line.starts_with(' ') && (contains_text(line, "Error") || contains_text(line, "Exception"));
  });
  if (error != log.rend()) return *error;
  return log.empty() ? "" : log.back();
}

}  // namespace

TargetProcess::TargetProcess(ProcessPool& its_pool)
    : Traffic(its_pool.background), pool(its_pool), protocol(pool.init_options.make_protocol(*this)) {
  if (pool.init_options.service && !background_.world.simulated()) patterns_ = &pool.patterns;
  ++pool.processes;
  ++pool.starting;
}

void TargetProcess::refuse(const std::string& problem) {
  const std::vector<std::string> log = end_of_log();
  throw InputError(fmt::format(
      "{} {}\n{}", pool.init_options.title(), problem,
      log.empty()
          ? (pool.init_options.service ? "Its log is empty." : "Its log, on standard error, is empty.")
          : "The end of its log:\n  " + joined(log, "\n  ")));
}

void TargetProcess::check_confinement(const std::string& error) const {
  if (const redis::Deployment* deployment = background_.world.deployment()) deployment->check_uncaught(error);
}

void TargetProcess::check_uncaught(const std::string& error, const std::string& denial, Cause cause) const {
  check_confinement(error);
  // Or a fault may be the cause.
  if (cause == Cause::server || !pool.faults_began) check_confinement(denial);
}

void TargetProcess::take_traits(RecipeTraits declared) {
  traits_ = std::move(declared);
  opened(traits_);
  become_ready();
}

void TargetProcess::become_ready() {
  state_ = State::ready;
  --pool.starting;
  pool.failed_starts = 0;
  started_.notify();
}

void TargetProcess::died(const std::string& how) {
  const std::string error = error_line(end_of_log());
  if (state_ == State::starting) {
    check_confinement(error);
    fail_to_start(how + protocol->early_end(how, joined(end_of_log(), "\n")));
    return;
  }
  if (background_.context == nullptr) refuse(how + " after its start, before its first call");
  ending_ = "its process " + how + (error.empty() ? "" : ": " + error);
  check_uncaught(ending_, last_denial_, Cause::raised);
  ++pool.deaths;
  pool.last_death = ending_;
  if (const auto member =
          std::ranges::find_if(members, [](const ProcessClient* each) { return each->job.call != nullptr; });
      member != members.end())
    background_.context->record((*member)->process,
                                TaskFailed{(*member)->job.call->id, Cause::crash, ending_});
  kill();
}

// A replacement may have met a server that a fault held, so its slot tries again.
void TargetProcess::fail_to_start(const std::string& problem) {
  if (!pool.faults_began || background_.context->recovering() || ++pool.failed_starts == most_failed_starts)
    refuse(problem);
  kill();
}

void TargetProcess::kill() {
  if (state_ == State::gone) return;
  assert(pool.processes > 0);
  if (state_ == State::starting) --pool.starting;
  --pool.processes;
  state_ = State::gone;
  silenced_ = true;
  protocol->end();
  started_.notify();
  for (ProcessClient* member : members) member->lose_process(*background_.context);
  terminate();
}

bool TargetProcess::retire() {
  // A pause that hit it must still let its members go on.
  if (state_ != State::gone || kept_alive() || suspensions_ > 0) return false;
  for (ProcessClient* member : std::exchange(members, {})) member->disposable = true;
  return true;
}

Task<> TargetProcess::await_start() {
  while (state_ == State::starting) co_await background_.wait(started_);
  const Duration interval = background_.world.simulated() ? rules().time_scale() / 64 : 1ms;
  while (state_ == State::ready && disturbed()) co_await background_.sleep(interval);
}

void TargetProcess::join(ProcessClient& member) {
  members.push_back(&member);
  if (const auto& declared = pool.init_options.servers) member.server_names = each_name(declared->servers);
  for (int each = 0; each < suspensions_; ++each) member.running.close();
  if (!clock_offset_ || member.clock_offset != Duration() || member.process == Process::harness) return;
  member.clock_offset = *clock_offset_;
  background_.context->record(member.process, FaultStart{share_of(FaultId(), member.process),
                                                         "clock-skew",
                                                         {},
                                                         "of its process",
                                                         find_fault("clock-skew")->effects});
}

void TargetProcess::suspend() {
  running.close();
  for (ProcessClient* member : members) member->running.close();
  if (++suspensions_ == 1 && state_ == State::ready) set_frozen(true);
}

void TargetProcess::resume() {
  running.open();
  for (ProcessClient* member : members) member->running.open();
  if (--suspensions_ == 0 && state_ == State::ready) set_frozen(false);
}

// A step in the midst of its work would be another fault than a clock that is off.
bool TargetProcess::skew(Duration offset) {
  if (clock_offset_ || called || state_ == State::gone) return false;
  set_clock(offset);
  clock_offset_ = offset;
  for (ProcessClient* member : members) member->clock_offset = offset;
  return true;
}

void TargetProcess::count_answer(const Complete& result, bool sent_commands, bool used_store) {
  const Op op = result.call.op;
  if (op == Op::setup) return;
  ++counts.answered;
  pool.has_answered = true;
  // A library may have fetched ahead of time what it hands out.
  if (result.outcome != Outcome::ok || !op->service || op->returns == OpSpec::Returns::subject) return;
  ++counts.served;
  if (sent_commands) {
    ++counts.served_by_redis;
  } else if (used_store) {
    ++counts.served_by_store;
  }
}

// Some calls need only the store, such as the writes behind a cache that relies on its TTL.
bool TargetProcess::bypasses() const {
  return counts.served > counts.served_by_store && counts.served_by_redis == 0;
}

}  // namespace lockstep::adapter
