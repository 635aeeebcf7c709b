#include "targets/process/adapter_process.hpp"

#include <cassert>

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/table.hpp"
#include "history/reported.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr int most_failed_starts = 20;
constexpr std::int64_t most_unasked_lines_per_s = 5000;
constexpr std::int64_t notices_per_answer = 10;

// Of a stack trace, the line that names the error says most.
std::string error_line(const std::vector<std::string>& log) {
  const auto error = std::find_if(log.rbegin(), log.rend(), [](const std::string& line) {
    return !line.starts_with(' ') && (contains_text(line, "Error") || contains_text(line, "Exception"));
  });
  if (error != log.rend()) return *error;
  return log.empty() ? "" : log.back();
}

}  // namespace

AdapterProcess::AdapterProcess(AdapterPool& its_pool)
    : Traffic(its_pool.background),
      pool(its_pool),
      store_requests_(*this, its_pool.background,
                      [this](const std::string& line, ProcessClient* cause) { send(line, cause); }) {
  ++pool.processes;
  ++pool.starting;
}

void AdapterProcess::refuse(const std::string& problem) {
  const std::vector<std::string> log = end_of_log();
  throw InputError(fmt::format("the adapter `{}` {}\n{}", pool.init_options.name, problem,
                               log.empty() ? "Its log, on standard error, is empty."
                                           : "The end of its log:\n  " + joined(log, "\n  ")));
}

void AdapterProcess::check_confinement(const std::string& error) const {
  if (const redis::Deployment* deployment = background_.world.deployment()) deployment->check_uncaught(error);
}

void AdapterProcess::check_uncaught(const std::string& error, const std::string& denial, Cause cause) const {
  check_confinement(error);
  // Or a fault may be the cause.
  if (cause == Cause::server || !pool.faults_began) check_confinement(denial);
}

void AdapterProcess::take_lines(LinePipes& pipes) {
  try {
    for (auto line = pipes.next_line(); line; line = pipes.next_line()) {
      if (state_ != State::gone) take(*line);
    }
  } catch (const BadMessage& error) {
    refuse(error.what());
  }
  if (pipes.overlong()) refuse("floods its output, with a line of over 1 MiB");
}

void AdapterProcess::take(std::string_view line) {
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) {
    count_unasked_line();
    return;
  }
  auto message = read_message(line, *rules().schema);
  if (const auto* notice = std::get_if<Notice>(&message)) {
    count_unasked_line();
    take_notice(*notice);
    return;
  }
  if (const auto* report = std::get_if<Report>(&message)) {
    count_unasked_line();
    take_report(*report);
    return;
  }
  if (auto* request = std::get_if<StoreRequest>(&message)) {
    if (state_ == State::starting) refuse("used the database or the side effect before its first call");
    store_requests_.take(std::move(*request));
    return;
  }
  auto& response = std::get<Response>(message);
  if (state_ == State::starting && response.id == init_id) {
    take_opening(response, line);
    return;
  }
  const auto asked = unanswered_.extract(response.id);
  if (!asked) {
    const bool used = response.id >= init_id && response.id <= last_id_;
    refuse(fmt::format("answered the id {}, which {}", response.id,
                       used ? "it had answered before" : "no request had"));
  }
  unasked_lines_ -= notices_per_answer;
  if (asked.mapped() == nullptr) {
    closed_ = response.outcome;
    started_.notify();
    return;
  }
  ProcessClient& member = *asked.mapped();
  if (response.id == member.job.request) {
    member.job.response = std::move(response);
    store_requests_.detach(member);
  }
  member.changed.notify();
}

void AdapterProcess::count_unasked_line() {
  const Time now = background_.world.now();
  if (std::chrono::abs(now - flood_window_) > 1s) {
    flood_window_ = now;
    unasked_lines_ = 0;
  }
  const std::int64_t most =
      most_unasked_lines_per_s + (notices_per_answer * notices_per_answer * std::ssize(members));
  if (++unasked_lines_ > most)
    refuse(fmt::format("floods its output, with over {} lines in a second that answer nothing", most));
}

void AdapterProcess::take_opening(const Response& response, std::string_view line) {
  if (response.outcome != Outcome::ok) {
    check_confinement(response.detail);
    fail_to_start("refused to start: " +
                  (response.detail.empty() ? "it gave no \"error\"" : response.detail));
    return;
  }
  traits_ = read_traits(line, pool.init_options);
  opened(traits_);
  become_ready();
}

void AdapterProcess::become_ready() {
  state_ = State::ready;
  --pool.starting;
  pool.failed_starts = 0;
  started_.notify();
}

void AdapterProcess::take_notice(const Notice& notice) {
  for (ProcessClient* member : members) {
    const std::int64_t token = member->hold.token;
    if (token == 0 || member->hold.token_text != notice.token) continue;
    if (notice.lease) {
      background_.context->record(member->process, Renewed{token, member->hold.asked + *notice.lease});
    } else if (std::exchange(member->lost_token, token) != token) {
      background_.context->record(member->process, Lost{token});
    }
  }
}

std::optional<AdapterProcess::Reporter> AdapterProcess::reporter_of(std::int64_t request) const {
  if (const auto worker = workers_.find(request); worker != workers_.end()) return worker->second;
  for (ProcessClient* member : members) {
    const ProcessClient::Job& job = member->job;
    if (job.call && job.request == request && !job.call->items.empty())
      return Reporter{member, job.call->items.front().key, job.asked};
  }
  return std::nullopt;
}

void AdapterProcess::take_report(const Report& report) {
  const std::optional<Reporter> reporter = reporter_of(report.request);
  if (!reporter) {
    refuse(fmt::format(R"(reported "{}" on the call {}, which neither started a worker nor is in flight)",
                       report.spec->name, report.request));
  }
  ProcessClient* member = reporter->member;
  const Note note = Reported{report.spec, report.subject, reporter->key, member->job.call->id,
                             report.lease ? reporter->asked + *report.lease : Time()}
                        .note();
  if (!member->on_report)
    refuse(fmt::format(R"(reported "{}", but has no operation that starts a worker)", report.spec->name));
  background_.context->record(member->process, note);
  member->on_report(note, [this, member, ask = report.ask] {
    if (ask && state_ == State::ready) send(reply_line(*ask), member);
  });
}

void AdapterProcess::died(const std::string& how) {
  const std::string error = error_line(end_of_log());
  if (state_ == State::starting) {
    check_confinement(error);
    // The shell's statuses for a file that it cannot run, and for one that it cannot find.
    const bool never_ran = how.ends_with(" 126") || how.ends_with(" 127");
    fail_to_start(how + " before it answered init" +
                  (never_ran ? "; give a command that a shell can run, as in 'python3 my_lock.py'" : ""));
    return;
  }
  if (background_.context == nullptr) refuse(how + " after init, before its first call");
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
void AdapterProcess::fail_to_start(const std::string& problem) {
  if (!pool.faults_began || background_.context->recovering() || ++pool.failed_starts == most_failed_starts)
    refuse(problem);
  kill();
}

void AdapterProcess::kill() {
  if (state_ == State::gone) return;
  assert(pool.processes > 0);
  if (state_ == State::starting) --pool.starting;
  --pool.processes;
  state_ = State::gone;
  silenced_ = true;
  store_requests_.abandon_all();
  started_.notify();
  for (ProcessClient* member : members) {
    member->dead = true;
    background_.context->record(member->process, Crashed{});
    if (member->job.abandoned == Cause::none) member->job.abandoned = Cause::crash;
    member->changed.notify();
  }
  terminate();
}

bool AdapterProcess::retire() {
  // A pause that hit it must still let its members go on.
  if (state_ != State::gone || kept_alive() || suspensions_ > 0) return false;
  for (ProcessClient* member : std::exchange(members, {})) member->disposable = true;
  return true;
}

Task<> AdapterProcess::await_start() {
  while (state_ == State::starting) co_await background_.wait(started_);
  const Duration interval = background_.world.simulated() ? rules().time_scale() / 64 : 1ms;
  while (state_ == State::ready && disturbed()) co_await background_.sleep(interval);
}

void AdapterProcess::join(ProcessClient& member) {
  members.push_back(&member);
  for (int each = 0; each < suspensions_; ++each) member.running.close();
  if (!clock_offset_) return;
  member.clock_offset = *clock_offset_;
  background_.context->record(member.process, FaultStart{share_of(FaultId(), member.process),
                                                         "clock-skew",
                                                         {},
                                                         "of its process",
                                                         find_fault("clock-skew")->effects});
}

void AdapterProcess::ask(ProcessClient& member) {
  member.job.request = ++last_id_;
  unanswered_.emplace(last_id_, &member);
  store_requests_.note_call(member);
  if (const Call& call = *member.job.call; !call.op->worker_for.empty())
    workers_[last_id_] = {&member, call.items.front().key, member.job.asked};
  send(call_line(last_id_, member.process, *member.job.call, rules()), &member);
}

void AdapterProcess::cancel(ProcessClient& member) {
  if (state_ != State::ready) return;
  member.job.cancelled = true;
  store_requests_.detach(member);
  unanswered_.emplace(++last_id_, &member);
  send(cancel_line(last_id_, member.process, member.job.request), &member);
}

Task<bool> AdapterProcess::close() {
  const Time deadline = background_.world.now() + 1min;
  unanswered_.emplace(++last_id_, nullptr);
  send(close_line(last_id_), nullptr);
  while (!closed_ && background_.world.now() < deadline) co_await background_.wait(started_, deadline);
  co_return closed_ == Outcome::ok;
}

void AdapterProcess::suspend() {
  running.close();
  for (ProcessClient* member : members) member->running.close();
  if (++suspensions_ == 1 && state_ == State::ready) set_frozen(true);
}

void AdapterProcess::resume() {
  running.open();
  for (ProcessClient* member : members) member->running.open();
  if (--suspensions_ == 0 && state_ == State::ready) set_frozen(false);
}

// A step in the midst of its work would be another fault than a clock that is off.
bool AdapterProcess::skew(Duration offset) {
  if (clock_offset_ || last_id_ > init_id || state_ == State::gone) return false;
  set_clock(offset);
  clock_offset_ = offset;
  for (ProcessClient* member : members) member->clock_offset = offset;
  return true;
}

void AdapterProcess::refuse_if_hung(const ProcessClient::Job& job) {
  const bool waits_on_redis = listening() || background_.world.now() - last_command < 2s;
  if (waits_on_redis || pool.has_answered || pool.faults_began || broken_ || state_ == State::gone) return;
  refuse(fmt::format(
      "hangs: it has not answered {} (id {}), and awaits nothing from Redis. Does it flush its output?",
      name_of(job.call->op), job.request));
}

// Some calls need only the store, such as the writes behind a cache that relies on its TTL.
bool AdapterProcess::bypasses() const {
  return counts.served > counts.served_by_store && counts.served_by_redis == 0;
}

}  // namespace lockstep::adapter
