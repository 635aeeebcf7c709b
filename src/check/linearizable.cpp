#include "check/linearizable.hpp"

#include <fmt/core.h>

#include "check/register_order.hpp"
#include "check/table.hpp"
#include "check/words.hpp"

namespace lockstep::checks {
namespace {

constexpr std::size_t remembered_values = 128;

std::string value_text(std::int64_t value) {
  if (value == foreign_value) return "a foreign value";
  return value == nil_value ? "nil" : std::to_string(value);
}

std::string call_text(const RegisterCall& call, bool capital = false) {
  if (call.op == Op::setup) return "the register's start as nil";
  const std::string client = clients_text({call.party.process}, capital);
  if (call.op != Op::cas)
    return fmt::format("{}'s {} of {}", client, name_of(call.op), value_text(call.value));
  return fmt::format("{}'s cas from {} to {}", client, value_text(call.expected), value_text(call.value));
}

std::string crossing_text(const std::vector<RegisterCall>& calls) {
  const auto text = [&](std::size_t place) { return call_text(calls[place]); };
  const auto lone = [&](std::size_t one, std::size_t other) {
    return calls[one].party.call == calls[other].party.call;
  };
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

bool on_register(const Call& call) {
  return call.op == Op::read || call.op == Op::write || call.op == Op::cas;
}

class Linearizable final : public Check {
 public:
  Linearizable(CheckContext context, std::size_t remembered) : context_(context), remembered_(remembered) {}

  void feed(const Event& event) override {
    if (reused_) return;
    ++now_;
    if (const auto* invoke = event.as<Invoke>()) {
      if (on_register(invoke->call)) invoked(event, invoke->call);
    } else if (const auto* done = event.as<Complete>()) {
      if (on_register(done->call)) completed(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.extract(quiet->call)) {
        register_of(call.mapped()).order.closed(call.mapped().subject, now_);
      }
    }
  }

  Conclusion finish() override {
    if (reused_) return Conclusion::gave_up("two calls wrote the same value, and values must be unique");
    return observed_ ? Conclusion::held() : Conclusion::no_evidence("no read or cas succeeded");
  }

 private:
  struct Register {
    explicit Register(std::size_t remembered) : order(remembered) {}

    RegisterOrder order;
    std::optional<Party> last_writer;
  };

  Register& register_of(const Call& call) {
    return registers_.try_emplace(call.items.front().key, remembered_).first->second;
  }

  void invoked(const Event& event, const Call& call) {
    reused_ = !register_of(call).order.begin({.party = {call.id, event.process, event.time},
                                              .op = call.op,
                                              .value = call.subject,
                                              .expected = call.expected,
                                              .start = now_,
                                              .end = no_end});
  }

  void completed(const Event& event, const Complete& done) {
    Register& state = register_of(done.call);
    RegisterCall call = state.order.take(done.call.id);
    call.end = now_;
    std::optional<Misfit> misfit;
    if (done.outcome == Outcome::ok) {
      if (call.op == Op::read)
        call.value = done.value == nil_value ? foreign_value : done.value.value_or(nil_value);
      observed_ = observed_ || call.op != Op::write;
      misfit = state.order.succeeded(call);
    } else if (done.outcome == Outcome::fail) {
      misfit = state.order.failed(call);
    } else if (call.op != Op::read && done.lingers) {
      lingering_.emplace(done.call.id, done.call);
    } else if (call.op != Op::read) {
      state.order.closed(call.value, now_);
    }
    if (misfit) report(event, done, call, *misfit);
    if (done.outcome == Outcome::ok && call.op != Op::read) state.last_writer = call.party;
  }

  void report(const Event& event, const Complete& done, const RegisterCall& call, const Misfit& misfit) {
    const std::vector<Key> keys = keys_of(done.call);
    Violation violation = violation_at(
        event.time, keys,
        fmt::format("{}, which ended at {}, fits no order of the calls on {}: {}.", call_text(call, true),
                    show_time(event.time), keys_text(context_.header.rules, keys), reason_text(misfit)));
    call.party.join(violation);
    for (const RegisterCall& other : misfit.calls) {
      if (other.op != Op::setup) other.party.join(violation);
    }
    // The call that overwrote a forgotten value is forgotten too; the write that went missing stands in for
    // it.
    const std::optional<Party>& lost = register_of(done.call).last_writer;
    if (misfit.kind == Misfit::Kind::absent && misfit.value != foreign_value && lost) lost->join(violation);
    context_.report(std::move(violation));
  }

  CheckContext context_;
  std::size_t remembered_;
  std::unordered_map<Key, Register> registers_;
  std::unordered_map<CallId, Call> lingering_;
  Tick now_ = 0;
  bool observed_ = false;
  bool reused_ = false;
};

}  // namespace

std::unique_ptr<Check> linearizable_remembering(CheckContext context, std::size_t remembered) {
  return std::make_unique<Linearizable>(context, remembered);
}

CheckKind linearizable() {
  return {.name = "linearizable",
          .summary = "Reads, writes and compare-and-sets are linearizable",
          .workloads = {Workload::cas_register},
          .required_by_default = true,
          .make = [](CheckContext context) { return linearizable_remembering(context, remembered_values); }};
}

}  // namespace lockstep::checks
