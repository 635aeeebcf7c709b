#include "workloads/lua/definition.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

// A client's call after `settled`, even of `setup`, begins a new round on empty state.
class RoundsCheck final : public Check {
 public:
  explicit RoundsCheck(std::function<std::unique_ptr<Check>()> make) : make_(std::move(make)) {}

  void feed(const Event& event) override {
    if (settled_ && event.as<Invoke>() != nullptr && event.process != Process::harness) begin_round();
    settled_ = settled_ || is_settled(event);
    if (!first_fault_ && (event.as<FaultStart>() != nullptr || event.as<Stall>() != nullptr))
      first_fault_ = event;
    // The tasks that the end of a round cuts short have not failed.
    if (check_ && !settled_) check_->feed(event);
  }

  Conclusion finish() override {
    end_round();
    return conclusion_;
  }

 private:
  void end_round() {
    if (!check_) return;
    Conclusion latest = check_->finish();
    check_.reset();
    if (conclusion_.result != Result::held || latest.unjudged) conclusion_ = std::move(latest);
  }

  void begin_round() {
    settled_ = false;
    end_round();
    // Each further round might use up the search's time again.
    if (conclusion_.unjudged) return;
    check_ = make_();
    // A wrong clock, for one, outlasts a round.
    if (first_fault_) check_->feed(*first_fault_);
  }

  std::function<std::unique_ptr<Check>()> make_;
  std::unique_ptr<Check> check_ = make_();
  Conclusion conclusion_ = Conclusion::no_evidence("");
  std::optional<Event> first_fault_;
  bool settled_ = false;
};

}  // namespace

std::unique_ptr<Check> make_rounds_check(std::function<std::unique_ptr<Check>()> make) {
  return std::make_unique<RoundsCheck>(std::move(make));
}

}  // namespace lockstep::inline workloads::in_lua
