#include <fmt/format.h>

#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/refusal_context.hpp"
#include "check/words.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {
namespace {

// A moment is named by the latest call invoked before it, so it precedes exactly the calls with a higher id.
struct Sighting {
  std::int64_t value = 0;
  Party party;
  CallId ended{};
};

class Register {
 public:
  void write_began() { ++open_writes_; }
  void write_failed() { --open_writes_; }
  // It took effect by now, or never will.
  void write_closed(std::int64_t value, CallId now) {
    --open_writes_;
    closed_before_last_ = last_closed_;
    last_closed_ = now;
    last_closed_value_ = value;
  }

  // An earlier sighting that still stands covers more calls.
  void seen(const Sighting& sighting) {
    if (!sighting_ || sighting_->value != sighting.value || !stands(*sighting_)) sighting_ = sighting;
  }

  // The proof, if there is one, that it held what the cas expected from before that began until now.
  [[nodiscard]] const Sighting* held_throughout(const Call& cas) const {
    if (open_writes_ > 0 || !sighting_ || sighting_->value != expected_by(cas)) return nullptr;
    return sighting_->ended < cas.id && stands(*sighting_) ? &*sighting_ : nullptr;
  }

 private:
  [[nodiscard]] bool stands(const Sighting& sighting) const {
    return (last_closed_value_ == sighting.value ? closed_before_last_ : last_closed_) < sighting.party.call;
  }

  static constexpr CallId before_all{-1};
  std::optional<Sighting> sighting_;
  std::int64_t open_writes_ = 0;
  std::int64_t last_closed_value_ = 0;
  CallId last_closed_ = before_all;
  CallId closed_before_last_ = before_all;
};

class RegisterRefusals final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    test_.feed(event);
    if (const auto* invoke = event.as<Invoke>()) {
      now_ = invoke->call.id;
      if (writes(invoke->call)) register_of(invoke->call).write_began();
    } else if (const auto* done = event.as<Complete>()) {
      if (writes(done->call)) {
        write_ended(event, *done);
      } else if (done->call.op == ops::read && done->outcome == Outcome::ok) {
        register_of(done->call).seen({done->value.value_or(foreign_value), Party::of(event, *done), now_});
      }
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.take(quiet->call)) {
        registers_[call->key].write_closed(call->value, now_);
      }
    }
  }

  Conclusion finish() override {
    if (lingering_.overflowed()) return too_many_lingered();
    return answered_ ? Conclusion::held() : Conclusion::no_evidence("no cas was accepted or refused");
  }

 private:
  Register& register_of(const Call& call) { return registers_[key_of(call)]; }

  void write_ended(const Event& event, const Complete& done) {
    const Call& call = done.call;
    Register& state = register_of(call);
    const bool answered = call.op == ops::cas && (done.cause == Cause::none || test_.is_refusal(done));
    answered_ = answered_ || answered;
    if (done.outcome == Outcome::fail) {
      state.write_failed();
      if (const Sighting* proof = state.held_throughout(call); answered && proof != nullptr) {
        report(event, done, *proof);
      }
    } else if (done.outcome == Outcome::info && done.lingers) {
      lingering_.add(call.id, {key_of(call), call.subject});
    } else {
      state.write_closed(call.subject, now_);
      if (done.outcome == Outcome::ok) state.seen({call.subject, Party::of(event, done), now_});
    }
  }

  void report(const Event& event, const Complete& done, const Sighting& proof) const {
    const std::vector<Key> keys = keys_of(done.call);
    Violation violation = violation_at(
        event.time, keys,
        fmt::format(
            "{}'s cas from {} to {} was refused, although {} held {} throughout: {}'s call at {} shows "
            "that value, and nothing else can have been written since.",
            clients_text({event.process}, true), proof.value, done.call.subject, keys_text(rules_, keys),
            proof.value, clients_text({proof.party.process}), show_time(proof.party.started)));
    explain_reason(violation, done.cause);
    proof.party.join(violation);
    Party::of(event, done).join(violation);
    context_.report(std::move(violation));
  }

  PerKey<Register> registers_{rules_};
  Lingering<Write> lingering_;
  RefusalTest test_;
  CallId now_{};
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Check> make_no_false_refusal(CheckContext context) {
  return make_check<RegisterRefusals>(context);
}

}  // namespace lockstep::inline workloads::cas_register
