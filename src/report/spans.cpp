#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/lease/holds.hpp"
#include "check/words.hpp"
#include "history/reported.hpp"
#include "report/witness.hpp"

namespace lockstep::report {
namespace {

using Kind = Span::Kind;

std::string answer_text(const Complete& done) {
  if (done.fence) return fmt::format(", fence {}", *done.fence);
  if (!done.answer.text.empty()) return " = " + done.answer.text;
  if (!done.value) return "";
  return " = " + subject_text(done.call.op, *done.value);
}

class Collector final : private Holds::Listener {
 public:
  explicit Collector(const Scene& scene)
      : scene_(scene),
        violation_(scene.violation),
        named_(violation_.calls.begin(), violation_.calls.end()),
        holds_(scene.rules, *this) {}

  Picture collect() {
    for (const Event& event : scene_.events) {
      now_ = event.time;
      holds_.feed(event);
      std::visit([&](const auto& body) { add(event, body); }, event.body);
    }
    for (auto& [id, span] : calls_) keep(std::move(span));
    for (auto& [injection, fault] : faults_) keep(std::move(fault));
    now_ = never;
    for (auto& [token, held] : held_) close(std::move(held));
    return {std::move(spans_), std::move(culprit_tokens_)};
  }

 private:
  struct Held {
    Span hold;
    Span lease;  // the latest; a lease that lapses and is renewed is two
  };
  struct Fault {
    std::string name;
    Span span;
    std::vector<Process> victims;  // more than one if they share a process
  };

  [[nodiscard]] bool shown(const Call& call, Time started) const {
    // `verify` may run long after the calls that it finds fault with.
    if (named_.contains(call.id)) return call.op != Op::verify || started <= violation_.at;
    if (call.probe || call.op == Op::setup) return false;
    if (started > violation_.at)
      return call.op->hold == OpSpec::Hold::closes && culprit_tokens_.contains(call.subject);
    return std::ranges::any_of(call.items, [&](const Item& item) { return scene_.concerns(item.key); });
  }

  // Keys are named only where there is more than one to choose from.
  [[nodiscard]] std::string on_keys(const Call& call) const {
    constexpr std::size_t most_named = 3;
    if (scene_.rules.keys.size() < 2 || call.items.empty()) return "";
    if (call.items.size() > most_named) return " on " + counted(std::ssize(call.items), "key");
    std::vector<std::string> names;
    for (const Item& item : call.items) names.push_back(scene_.rules.name(item.key));
    return " on " + joined(names, ", ");
  }

  [[nodiscard]] Span span_of(const Call& call, Process process, Time started) const {
    return {.kind = Kind::call,
            .process = process,
            .from = started,
            .label = (call.op->label == nullptr ? call.op->name : call.op->label(call)) + on_keys(call),
            .culprit = named_.contains(call.id)};
  }

  void add(const Event& event, const Invoke& invoke) {
    if (shown(invoke.call, now_)) calls_[invoke.call.id] = span_of(invoke.call, event.process, now_);
  }

  void add(const Event& event, const Complete& done) {
    calls_.erase(done.call.id);
    if (!shown(done.call, done.started)) return;
    Span span = span_of(done.call, event.process, done.started);
    span.to = now_;
    span.outcome = done.outcome;
    span.label += answer_text(done);
    keep(std::move(span));
  }

  void add(const Event& event, const FaultStart& fault) {
    const bool on_its_keys =
        fault.keys.empty() || std::ranges::any_of(fault.keys, [&](Key key) { return scene_.concerns(key); });
    if (now_ > violation_.at || !on_its_keys) return;
    if (Fault* shared = original_of(fault)) {
      shared->victims.push_back(event.process);
      return;
    }
    faults_[injection_of(fault.id)] = {
        .name = fault.name,
        .span = {.kind = Kind::fault,
                 .process = event.process,
                 .from = now_,
                 .label = fault.name + (fault.detail.empty() ? "" : ", " + fault.detail)},
        .victims = {event.process}};
  }

  // A client that joins a process with a skewed clock names no injection, so only a sole one can be told.
  Fault* original_of(const FaultStart& share) {
    if (!is_share(share.id)) return nullptr;
    if (const auto found = faults_.find(injection_of(share.id)); found != faults_.end())
      return &found->second;
    const auto namesake = [&](const auto& entry) { return entry.second.name == share.name; };
    if (injection_of(share.id) != 0 || std::ranges::count_if(faults_, namesake) != 1) return nullptr;
    return &std::ranges::find_if(faults_, namesake)->second;
  }

  void add(const Event& /*event*/, const FaultEnd& end) {
    auto fault = faults_.extract(injection_of(end.id));
    if (!fault || end.missed) return;
    fault.mapped().span.to = now_;
    keep(std::move(fault.mapped()));
  }

  void add(const Event& event, const Lost& lost) {
    if (now_ <= violation_.at) mark(event, "notices the loss", lost.token);
  }

  void add(const Event& event, const Note& /*note*/) {
    const auto reported = Reported::of(event);
    if (reported && now_ <= violation_.at && scene_.concerns(reported->key))
      keep({Kind::mark, event.process, now_, now_, reported->text(), {}, named_.contains(reported->call)});
  }

  void add(const Event& /*event*/, const Stall& stall) {
    if (stall.since <= violation_.at)
      keep({Kind::fault, Process::harness, stall.since, now_, "machine stall"});
  }

  void add(const Event& /*event*/, const auto& /*body*/) {}

  void mark(const Event& event, std::string label, std::int64_t token) {
    keep({Kind::mark, event.process, now_, now_, std::move(label), {}, culprit_tokens_.contains(token)});
  }

  void began(const Hold& hold, Time now) override {
    const bool culprit = named_.contains(hold.call);
    const bool on_its_keys = std::ranges::any_of(hold.keys, [&](Key key) { return scene_.concerns(key); });
    if (!culprit && (now > violation_.at || !on_its_keys)) return;
    if (culprit) culprit_tokens_.insert(hold.token);
    held_[hold.token] = {{Kind::hold, hold.process, now, never, "holds", {}, culprit},
                         {Kind::lease, hold.process, now, hold.lease_end(), "lease", {}, culprit}};
    if (hold.lease_end() < now) {
      const Time end = std::max(hold.lease_end(), Time::zero());
      keep({Kind::mark, hold.process, end, end, "lease runs out", {}, culprit});
    }
  }

  void lease_moved(const Hold& hold, Time former_end, Time now) override {
    const auto held = held_.find(hold.token);
    if (held == held_.end()) return;
    Span& lease = held->second.lease;
    if (former_end < now) {
      keep(lease);
      lease.from = now;
      lease.label = "lease";
    } else if (hold.lease_end() > lease.to) {
      lease.label = "renewed lease";
    }
    // The release of a nested hold takes back what that was promised.
    const Time end = std::max(now, hold.lease_end());
    lease.to = std::max(former_end < now ? now : lease.to, end);
    lease.given_up = end < lease.to ? std::optional(end) : std::nullopt;
  }

  void ended(const Hold& hold) override {
    if (auto held = held_.extract(hold.token)) close(std::move(held.mapped()));
  }

  void close(Held held) {
    held.hold.to = now_;
    if (now_ < held.lease.given_up.value_or(held.lease.to)) held.lease.given_up = now_;
    keep(std::move(held.hold));
    keep(std::move(held.lease));
  }

  // A fault of a whole process is drawn once, in the lane of a client that the violation names if any.
  void keep(Fault fault) {
    const auto named = std::ranges::find_first_of(fault.victims, violation_.processes);
    if (named != fault.victims.end()) fault.span.process = *named;
    if (fault.victims.size() > 1) fault.span.label += ", on " + clients_text(fault.victims);
    keep(std::move(fault.span));
  }

  void keep(Span span) {
    if (span.to >= span.from && (span.culprit || span.given_up.value_or(span.to) >= scene_.earliest()))
      spans_.push_back(std::move(span));
  }

  const Scene& scene_;
  const Violation& violation_;

  std::set<CallId> named_;
  std::set<std::int64_t> culprit_tokens_;
  Holds holds_;
  Time now_{};
  std::map<CallId, Span> calls_;
  std::map<std::uint32_t, Fault> faults_;  // by injection
  std::map<std::int64_t, Held> held_;
  std::vector<Span> spans_;
};

}  // namespace

Picture picture_of(const Scene& scene) { return Collector(scene).collect(); }

}  // namespace lockstep::report
