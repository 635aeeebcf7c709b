#pragma once

#include "history/file.hpp"
#include "trial/trial_result.hpp"

namespace lockstep {

// Judges and counts the events of a trial that may be too long to keep, as they come.
class Recorder {
 public:
  // It writes them to `history`, if there is one.
  Recorder(Header header, const Policy& policy, HistoryWriter* history);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  void feed(Event event);
  // All but `landed`.
  Played finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep
