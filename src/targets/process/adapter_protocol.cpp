#include "targets/process/adapter_protocol.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "history/reported.hpp"
#include "targets/process/call_json.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_unasked_lines_per_s = 5000;
constexpr std::int64_t notices_per_answer = 10;

}  // namespace

std::unique_ptr<Protocol> make_adapter_protocol(TargetProcess& process) {
  return std::make_unique<AdapterProtocol>(process);
}

AdapterProtocol::AdapterProtocol(TargetProcess& process)
    : process_(process),
      store_requests_(process, background_,
                      [this](const std::string& line, ProcessClient* cause) { send(line, cause); }) {}

void AdapterProtocol::send(std::string line, ProcessClient* cause) {
  process_.give_input([this, line = std::move(line)] { process_.pipes().send(line); }, cause);
}

void AdapterProtocol::open(const Addresses& addresses) {
  send(init_line(pool_.init_options, addresses), nullptr);
}

std::string AdapterProtocol::early_end(const std::string& how, const std::string& /*log*/) const {
  return std::string(" before it answered init") +
         (never_ran(how) ? "; give a command that a shell can run, as in 'python3 my_lock.py'" : "");
}

std::string AdapterProtocol::unready(Duration after) const {
  return fmt::format(
      "hangs: it has not answered init after {}. Does it flush its output? If it needs longer, raise "
      "`timeout`",
      show_duration(after));
}

void AdapterProtocol::take_output(LinePipes& pipes) {
  try {
    for (auto line = pipes.next_line(); line; line = pipes.next_line()) {
      if (process_.state() != State::gone) take(*line);
    }
  } catch (const BadMessage& error) {
    process_.refuse(error.what());
  }
  if (pipes.overlong()) process_.refuse("floods its output, with a line of over 1 MiB");
}

void AdapterProtocol::take(std::string_view line) {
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
    if (process_.state() == State::starting)
      process_.refuse("used the database or the side effect before its first call");
    store_requests_.take(std::move(*request));
    return;
  }
  auto& response = std::get<Response>(message);
  if (process_.state() == State::starting && response.id == init_id) {
    take_opening(response, line);
    return;
  }
  const auto asked = unanswered_.extract(response.id);
  if (!asked) {
    const bool used = response.id >= init_id && response.id <= last_id_;
    process_.refuse(fmt::format("answered the id {}, which {}", response.id,
                                used ? "it had answered before" : "no request had"));
  }
  unasked_lines_ -= notices_per_answer;
  if (asked.mapped() == nullptr) {
    closed_ = response.outcome;
    closing_.notify();
    return;
  }
  ProcessClient& member = *asked.mapped();
  if (response.id == member.job.request) {
    member.job.response = std::move(response);
    store_requests_.detach(member);
  }
  member.changed.notify();
}

void AdapterProtocol::count_unasked_line() {
  const Time now = background_.world.now();
  if (std::chrono::abs(now - flood_window_) > 1s) {
    flood_window_ = now;
    unasked_lines_ = 0;
  }
  const std::int64_t most =
      most_unasked_lines_per_s + (notices_per_answer * notices_per_answer * std::ssize(process_.members));
  if (++unasked_lines_ > most)
    process_.refuse(
        fmt::format("floods its output, with over {} lines in a second that answer nothing", most));
}

void AdapterProtocol::take_opening(const Response& response, std::string_view line) {
  if (response.outcome != Outcome::ok) {
    process_.check_confinement(response.detail);
    process_.fail_to_start("refused to start: " +
                           (response.detail.empty() ? "it gave no \"error\"" : response.detail));
    return;
  }
  process_.take_traits(read_traits(line, pool_.init_options));
}

void AdapterProtocol::take_notice(const Notice& notice) {
  for (ProcessClient* member : process_.members) {
    const std::int64_t token = member->hold.token;
    if (token == 0 || member->hold.token_text != notice.token) continue;
    if (notice.lease) {
      background_.context->record(member->process, Renewed{token, member->hold.asked + *notice.lease});
    } else if (std::exchange(member->lost_token, token) != token) {
      background_.context->record(member->process, Lost{token});
    }
  }
}

std::optional<AdapterProtocol::Reporter> AdapterProtocol::reporter_of(std::int64_t request) const {
  if (const auto worker = workers_.find(request); worker != workers_.end()) return worker->second;
  for (ProcessClient* member : process_.members) {
    const ProcessClient::Job& job = member->job;
    if (job.call && job.request == request && !job.call->items.empty())
      return Reporter{member, job.call->items.front().key, job.asked};
  }
  return std::nullopt;
}

void AdapterProtocol::take_report(const Report& report) {
  const std::optional<Reporter> reporter = reporter_of(report.request);
  if (!reporter) {
    process_.refuse(
        fmt::format(R"(reported "{}" on the call {}, which neither started a worker nor is in flight)",
                    report.spec->name, report.request));
  }
  ProcessClient* member = reporter->member;
  const Note note = Reported{report.spec, report.subject, reporter->key, member->job.call->id,
                             report.lease ? reporter->asked + *report.lease : Time()}
                        .note();
  if (!member->on_report)
    process_.refuse(
        fmt::format(R"(reported "{}", but has no operation that starts a worker)", report.spec->name));
  background_.context->record(member->process, note);
  member->on_report(note, [this, member, ask = report.ask] {
    if (ask && process_.state() == State::ready) send(reply_line(*ask), member);
  });
}

void AdapterProtocol::ask(ProcessClient& member, const std::vector<PastCall>* past) {
  process_.called = true;
  member.job.request = ++last_id_;
  unanswered_.emplace(last_id_, &member);
  store_requests_.note_call(member);
  if (const Call& call = *member.job.call; !call.op->worker_for.empty())
    workers_[last_id_] = {&member, call.items.front().key, member.job.asked};
  if (past == nullptr) {
    send(call_line(last_id_, member.process, *member.job.call, rules()), &member);
    return;
  }
  // In `sim` a process runs once for each input, so each must fit into the pipe.
  constexpr std::size_t piece = 4096;
  const std::string line = verify_line(last_id_, *past, ++rounds_verified_, *background_.context);
  for (std::size_t at = 0; at < line.size(); at += piece) send(line.substr(at, piece), &member);
}

void AdapterProtocol::cancel(ProcessClient& member) {
  if (process_.state() != State::ready) return;
  member.job.cancelled = true;
  store_requests_.detach(member);
  unanswered_.emplace(++last_id_, &member);
  send(cancel_line(last_id_, member.process, member.job.request), &member);
}

Task<bool> AdapterProtocol::close() {
  const Time deadline = background_.world.now() + 1min;
  unanswered_.emplace(++last_id_, nullptr);
  send(close_line(last_id_), nullptr);
  while (!closed_ && background_.world.now() < deadline) co_await background_.wait(closing_, deadline);
  co_return closed_ == Outcome::ok;
}

void AdapterProtocol::refuse_if_hung(const ProcessClient::Job& job) {
  const bool waits_on_redis = process_.listening() || background_.world.now() - process_.last_command < 2s;
  if (waits_on_redis || pool_.has_answered || pool_.faults_began || process_.has_broken() ||
      process_.state() == State::gone)
    return;
  process_.refuse(fmt::format(
      "hangs: it has not answered {} (id {}), and awaits nothing from Redis. Does it flush its output?",
      name_of(job.call->op), job.request));
}

}  // namespace lockstep::adapter
