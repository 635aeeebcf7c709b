#include "adapter/host.hpp"

#include <csignal>

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/deployment.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr int most_failed_starts = 20;
constexpr std::int64_t most_unasked_lines_per_s = 5000;
constexpr std::int64_t notices_per_answer = 10;

// Of a stack trace, the line that names the error says most.
std::string error_line(const std::vector<std::string>& log) {
  const auto error = std::find_if(log.rbegin(), log.rend(), [](const std::string& line) {
    return !line.starts_with(' ') &&
           (line.find("Error") != std::string::npos || line.find("Exception") != std::string::npos);
  });
  if (error != log.rend()) return *error;
  return log.empty() ? "" : log.back();
}

}  // namespace

Host::Host(Company& its_company)
    : Traffic(its_company.wings),
      company(its_company),
      proxy_(wings_, *this),
      child_(std::make_unique<Child>(wings_.world, company.brief)),
      born_(wings_.world.now()) {
  ++company.processes;
  ++company.starting;
  child_->send(init_line(
      company.brief, {wings_.world.deployment()->topology(), proxy_.node_urls(), proxy_.sentinel_urls()}));
  wings_.spawn(listen());
  wings_.spawn(keep_watch());
}

void Host::dismiss() const {
  if (child_) child_->process.dismiss();
}

void Host::refuse(const std::string& misdeed) {
  const std::vector<std::string> log = child_ ? child_->process.end_of_log() : std::vector<std::string>();
  throw InputError(fmt::format("the adapter `{}` {}\n{}", company.brief.name, misdeed,
                               log.empty() ? "Its log, on standard error, is empty."
                                           : "The end of its log:\n  " + joined(log, "\n  ")));
}

void Host::check_uncaught(const std::string& error, const std::string& denial, Cause cause) const {
  const redis::Deployment& deployment = *wings_.world.deployment();
  deployment.check_uncaught(error);
  // Or a fault may be the cause.
  if (cause == Cause::server || !company.faults_began) deployment.check_uncaught(denial);
}

Task<> Host::listen() {
  const Actor::Tether kept = tether();
  Child& child = *child_;
  std::optional<std::string> ending;
  Time patience = never;
  while (state_ != State::gone) {
    if (child.pump()) {
      // The first lets the loop look at the sockets, and the second lets the proxy read what was sent before
      // this.
      co_await wings_.sleep(0s);
      co_await wings_.sleep(0s);
      try {
        for (auto line = child.next_line(); line && state_ != State::gone; line = child.next_line())
          take(*line);
      } catch (const BadMessage& error) {
        refuse(error.what());
      }
    } else if (ending || wings_.world.now() >= patience) {
      died(ending.value_or("closed its standard output"));
    } else if (ending = child.process.ending(0s); !ending) {
      if (child.closed_its_output()) patience = std::min(patience, wings_.world.now() + 500ms);
      co_await wings_.wait(child.stirred, patience);
    }
  }
  while (!child.process.gone()) co_await wings_.wait(child.stirred);
  child_.reset();
}

void Host::take(std::string_view line) {
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) {
    count_unasked_line();
    return;
  }
  auto message = read_message(line);
  if (const auto* notice = std::get_if<Notice>(&message)) {
    count_unasked_line();
    take_notice(*notice);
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
  Member& member = *asked.mapped();
  if (response.id == member.job.request) {
    member.job.response = std::move(response);
  } else {
    member.cancelling = false;
  }
  member.changed.notify();
}

void Host::count_unasked_line() {
  const Time now = wings_.world.now();
  if (std::chrono::abs(now - flood_window_) > 1s) {
    flood_window_ = now;
    unasked_lines_ = 0;
  }
  const std::int64_t most =
      most_unasked_lines_per_s + (notices_per_answer * notices_per_answer * std::ssize(members));
  if (++unasked_lines_ > most)
    refuse(fmt::format("floods its output, with over {} lines in a second that answer nothing", most));
}

void Host::take_opening(const Response& response, std::string_view line) {
  if (response.outcome != Outcome::ok) {
    wings_.world.deployment()->check_uncaught(response.detail);
    fail_to_start("refused to start: " +
                  (response.detail.empty() ? "it gave no \"error\"" : response.detail));
    return;
  }
  traits_ = read_traits(line, company.brief);
  child_->survey();
  traits_.skews = !company.brief.skewable || child_->obeys_clock();
  state_ = State::ready;
  --company.starting;
  company.failed_starts = 0;
  if (wings_.stage != nullptr) company.rested_at = 2 * wings_.world.now() - born_;
  started_.notify();
}

void Host::take_notice(const Notice& notice) {
  for (Member* member : members) {
    const std::int64_t token = member->hold.token;
    if (token == 0 || subject_text(Op::acquire, token) != notice.token) continue;
    if (notice.lease) {
      wings_.stage->record(member->process, Renewed{token, member->hold.asked + *notice.lease});
    } else if (std::exchange(member->lost_token, token) != token) {
      wings_.stage->record(member->process, Lost{token});
    }
  }
}

void Host::died(const std::string& how) {
  const std::string error = error_line(child_->process.end_of_log());
  if (state_ == State::starting) {
    wings_.world.deployment()->check_uncaught(error);
    // The shell's statuses for a file that it cannot run, and for one that it cannot find.
    const bool never_ran = how.ends_with(" 126") || how.ends_with(" 127");
    fail_to_start(how + " before it answered init" +
                  (never_ran ? "; give a command that a shell can run, as in 'python3 my_lock.py'" : ""));
    return;
  }
  if (wings_.stage == nullptr) refuse(how + " after init, before its first call");
  ending_ = "its process " + how + (error.empty() ? "" : ": " + error);
  check_uncaught(ending_, last_denial_, Cause::raised);
  ++company.deaths;
  company.last_death = ending_;
  if (const auto member =
          std::ranges::find_if(members, [](const Member* each) { return each->job.call != nullptr; });
      member != members.end())
    wings_.stage->record((*member)->process, TaskFailed{(*member)->job.call->id, Cause::crash, ending_});
  kill();
}

// A replacement may have met a server that a fault held, so its seat tries again.
void Host::fail_to_start(const std::string& misdeed) {
  if (!company.faults_began || wings_.stage->calm() || ++company.failed_starts == most_failed_starts)
    refuse(misdeed);
  kill();
}

void Host::kill() {
  if (state_ == State::gone) return;
  if (state_ == State::starting) --company.starting;
  --company.processes;
  state_ = State::gone;
  silenced_ = true;
  child_->kill();
  child_->stirred.notify();
  started_.notify();
  for (Member* member : members) {
    member->dead = true;
    wings_.stage->record(member->process, Crashed{});
    if (member->job.abandoned == Cause::none) member->job.abandoned = Cause::crash;
    member->cancelling = false;
    member->changed.notify();
  }
  proxy_.close();
}

bool Host::retire() {
  // A pause that struck it must still let its members go on.
  if (state_ != State::gone || tethered() || suspensions_ > 0) return false;
  for (Member* member : std::exchange(members, {})) member->disposable = true;
  return true;
}

Task<> Host::await_start() {
  while (state_ == State::starting) co_await wings_.wait(started_);
  while (state_ == State::ready && disturbed()) co_await wings_.sleep(1ms);
}

void Host::join(Member& member) {
  members.push_back(&member);
  for (int each = 0; each < suspensions_; ++each) member.running.close();
  if (!clock_offset_) return;
  member.clock_offset = *clock_offset_;
  wings_.stage->record(member.process,
                       FaultStart{share_of(FaultId(), member.process), "clock-skew", {}, "of its process"});
}

void Host::ask(Member& member, Duration wait) {
  member.job.request = ++last_id_;
  unanswered_.emplace(last_id_, &member);
  child_->send(call_line(last_id_, member.process, *member.job.call, company.brief.rules, wait));
}

void Host::cancel(Member& member) {
  if (state_ != State::ready) return;
  member.job.cancelled = member.cancelling = true;
  unanswered_.emplace(++last_id_, &member);
  child_->send(cancel_line(last_id_, member.process, member.job.request));
}

void Host::suspend() {
  running.close();
  for (Member* member : members) member->running.close();
  if (++suspensions_ == 1 && state_ == State::ready) child_->family.signal(SIGSTOP);
}

void Host::resume() {
  running.open();
  for (Member* member : members) member->running.open();
  if (--suspensions_ > 0 || state_ != State::ready) return;
  child_->family.signal(SIGCONT);
  child_->family.forget_looks();
}

// A step in the midst of its work would be another fault than a clock that is off.
bool Host::skew(Duration offset) {
  if (clock_offset_ || last_id_ > init_id || state_ == State::gone) return false;
  child_->set_clock(offset);
  clock_offset_ = offset;
  for (Member* member : members) member->clock_offset = offset;
  return true;
}

void Host::refuse_if_hung(const Member::Job& job) {
  const bool waits_on_redis = proxy_.listening() || wings_.world.now() - last_command < 2s;
  const bool hurt = counts.answered > 0 && (company.faults_began || broken_);
  if (waits_on_redis || hurt || state_ == State::gone) return;
  refuse(fmt::format(
      "hangs: it has not answered {} (id {}), and awaits nothing from Redis. Does it flush its output?",
      name_of(job.call->op), job.request));
}

bool Host::bypasses() const { return counts.served > 0 && counts.served_by_redis == 0; }

}  // namespace lockstep::adapter
