#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/words.hpp"
#include "workloads/register/register.hpp"
#include "workloads/register/register_log.hpp"

namespace lockstep::inline workloads::cas_register {
namespace {

using linear::Access;
using linear::Misfit;
using linear::nil_value;
using linear::no_end;
using linear::RegisterCall;

constexpr std::size_t remembered_values = 128;

std::string value_text(std::int64_t value) {
  if (value == foreign_value) return "a foreign value";
  return value == nil_value ? "nil" : std::to_string(value);
}

std::string call_text(const RegisterCall& call, bool capital = false) {
  if (call.op == Access::start) return "the register's start as nil";
  const std::string client = clients_text({call.process}, capital);
  if (call.op != Access::cas)
    return fmt::format("{}'s {} of {}", client, name_of(call.op), value_text(call.value));
  return fmt::format("{}'s cas from {} to {}", client, value_text(call.expected), value_text(call.value));
}

std::string crossing_text(const std::vector<RegisterCall>& calls) {
  const auto text = [&](std::size_t place) { return call_text(calls[place]); };
  const auto lone = [&](std::size_t one, std::size_t other) { return calls[one].id == calls[other].id; };
  if (lone(1, 2)) return fmt::format("{} came after {} and before {}", text(1), text(0), text(3));
  if (lone(0, 3)) return fmt::format("{} came after {} and before {}", text(0), text(2), text(1));
  return fmt::format("{} came before {}, and {} before {}", text(0), text(1), text(2), text(3));
}

std::string reason_text(const Misfit& misfit) {
  const std::vector<RegisterCall>& calls = misfit.calls;
  switch (misfit.kind) {
    case Misfit::Kind::absent:
      if (misfit.value == foreign_value) return "no client ever wrote that";
      return value_text(misfit.value) + " had not been written, or had been overwritten long before";
    case Misfit::Kind::refused:
      return fmt::format("{} failed, yet its value was seen", call_text(calls[0]));
    case Misfit::Kind::forked:
      return fmt::format("{} and {} both took effect, but {} can be replaced only once", call_text(calls[0]),
                         call_text(calls[1]), value_text(misfit.value));
    case Misfit::Kind::reversed:
      return fmt::format("{} was over before {} began, yet concerns a later value", call_text(calls[0]),
                         call_text(calls[1]));
    case Misfit::Kind::crossed:
      break;
  }
  return crossing_text(calls) + ", so a value that had been overwritten came back";
}

std::string possible_text(const std::vector<std::int64_t>& values) {
  return values.empty()
             ? ""
             : fmt::format(" Possible while it ran: {}.", joined(texts_of(values, value_text), ", "));
}

Party party_of(const RegisterCall& call) { return {call.id, call.process, call.started}; }

// While values are unique, it follows their chains as the calls come. Once one repeats, which only another
// program's history does, it keeps the calls for a search at the end.
class Linearizable final : public CheckBase {
 public:
  Linearizable(CheckContext context, std::size_t remembered) : CheckBase(context), remembered_(remembered) {}

  void feed(const Event& event) override {
    if (lingering_.overflowed()) return;
    ++now_;
    if (const auto* invoke = event.as<Invoke>()) {
      if (on_register(invoke->call)) invoked(event, invoke->call);
    } else if (const auto* done = event.as<Complete>()) {
      if (on_register(done->call)) completed(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.take(quiet->call)) {
        log_.closed(quiet->call, now_, event.time);
        if (!log_.repeats()) registers_.emplace(call->key, remembered_).order.closed(call->value, now_);
      }
    }
  }

  Conclusion finish() override {
    if (lingering_.overflowed()) {
      return Conclusion::gave_up(
          fmt::format("over {} writes could still take effect at once, and later calls were not judged",
                      most_lingering_calls));
    }
    if (log_.repeats()) {
      const RegisterLog::Verdict verdict = log_.search();
      for (const RegisterLog::Finding& finding : verdict.findings) report(finding);
      if (!verdict.gap.empty()) return Conclusion::gave_up(verdict.gap);
    }
    return observed_ ? Conclusion::held() : Conclusion::no_evidence("no read or cas succeeded");
  }

 private:
  struct Register {
    explicit Register(std::size_t remembered) : order(remembered) {}

    linear::RegisterOrder order;
    std::optional<Party> last_writer;
  };

  Register& register_of(const Call& call) { return registers_.emplace(key_of(call), remembered_); }

  void invoked(const Event& event, const Call& call) {
    const Access change = call.op == ops::write ? Access::write : Access::cas;
    const RegisterCall begun{
        call.id,      event.process,     event.time, call.op == ops::read ? Access::read : change,
        call.subject, expected_by(call), now_,       no_end};
    if (!log_.repeats() && !register_of(call).order.begin(begun)) log_.value_repeated();
    log_.begin(key_of(call), begun);
  }

  void completed(const Event& event, const Complete& done) {
    const bool reads = done.call.op == ops::read;
    const bool lingers = done.outcome == Outcome::info && done.lingers && !reads;
    const std::int64_t seen = done.value == nil_value ? foreign_value : done.value.value_or(nil_value);
    observed_ = observed_ || (done.outcome == Outcome::ok && done.call.op != ops::write);
    if (lingers) {
      lingering_.add(done.call.id, {key_of(done.call), done.call.subject});
    } else {
      log_.closed(done.call.id, now_, event.time, done.outcome, seen);
    }
    if (log_.repeats()) return;

    Register& state = register_of(done.call);
    RegisterCall call = state.order.take(done.call.id);
    call.end = now_;
    std::optional<Misfit> misfit;
    if (done.outcome == Outcome::ok) {
      if (reads) call.value = seen;
      misfit = state.order.succeeded(call);
    } else if (done.outcome == Outcome::fail) {
      misfit = state.order.failed(call);
    } else if (!reads && !lingers) {
      state.order.closed(call.value, now_);
    }
    if (misfit) report(event, done, call, *misfit);
    if (done.outcome == Outcome::ok && !reads) state.last_writer = party_of(call);
  }

  [[nodiscard]] Violation misfit_of(const RegisterCall& call, Key key, Time at,
                                    std::string_view ending) const {
    Violation violation =
        violation_at(at, {key},
                     fmt::format("{}, which ended at {}, fits no order of the calls on {}{}",
                                 call_text(call, true), show_time(at), keys_text(rules_, {key}), ending));
    party_of(call).join(violation);
    return violation;
  }

  void report(const Event& event, const Complete& done, const RegisterCall& call, const Misfit& misfit) {
    const Key key = key_of(done.call);
    log_.reported(key);
    Violation violation =
        misfit_of(call, key, event.time, ": " + reason_text(misfit) + "." + possible_text(misfit.possible));
    for (const RegisterCall& other : misfit.calls) {
      if (other.op != Access::start) party_of(other).join(violation);
    }
    // The call that overwrote a forgotten value is forgotten too; the write that went missing stands in for
    // it.
    const std::optional<Party>& lost = register_of(done.call).last_writer;
    if (misfit.kind == Misfit::Kind::absent && misfit.value != foreign_value && lost) lost->join(violation);
    context_.report(std::move(violation));
  }

  void report(const RegisterLog::Finding& finding) const {
    Violation violation =
        misfit_of(finding.call, finding.key, finding.at, "." + possible_text(finding.possible));
    for (const RegisterCall& other : finding.around) party_of(other).join(violation);
    context_.report(std::move(violation));
  }

  std::size_t remembered_;
  PerKey<Register> registers_{rules_};
  Lingering<Write> lingering_;
  RegisterLog log_;
  linear::Tick now_ = 0;
  bool observed_ = false;
};

}  // namespace

std::unique_ptr<Check> linearizable_remembering(CheckContext context, std::size_t remembered) {
  return std::make_unique<Linearizable>(context, remembered);
}

CheckKind linearizable() {
  return {.name = "linearizable",
          .summary = "Reads, writes and compare-and-sets are linearizable",
          .required_by_default = true,
          .make = [](CheckContext context) { return linearizable_remembering(context, remembered_values); }};
}

}  // namespace lockstep::inline workloads::cas_register
