#include "report/load.hpp"

#include "report/tally.hpp"

namespace lockstep {

void LoadMeter::feed(const Event& event) {
  if (calm_ != never) return;
  if (const auto* change = event.as<PhaseChange>(); change != nullptr && change->phase == Phase::calm)
    calm_ = event.time;
  if (event.process == Process::harness) return;

  const auto client = static_cast<std::size_t>(event.process);
  if (client >= lives_.size()) lives_.resize(client + 1);
  Life& life = lives_[client];
  life.first = std::min(life.first, event.time);
  if (event.as<Crashed>() != nullptr) life.last = event.time;
  const auto* done = event.as<Complete>();
  if (done == nullptr || done->call.op == Op::setup || done->outcome == Outcome::info) return;
  ++answered_;
  if (is_success(*done)) ++life.successes;
}

Load LoadMeter::load() const {
  const auto seconds = [](Duration duration) { return std::chrono::duration<double>(duration).count(); };
  Load load;
  if (calm_ == never || answered_ == 0) return load;
  load.calls_per_s = answered_ / seconds(calm_);

  // Each client weighs as much as it lived, so that one that crashed early does not count as starved.
  int clients = 0;
  double successes = 0;
  double lived = 0;
  double squares = 0;
  for (const Life& life : lives_) {
    const double span = seconds(std::min(life.last, calm_) - life.first);
    if (span <= 0) continue;
    ++clients;
    successes += life.successes;
    lived += span;
    squares += life.successes * life.successes / span;
  }
  if (clients > 1 && successes > 0) load.fairness = successes * successes / (lived * squares);
  return load;
}

}  // namespace lockstep
