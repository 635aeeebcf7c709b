#pragma once

#include <boost/core/noncopyable.hpp>

#include "check/judge.hpp"
#include "history/file.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::inline trial {

// Hashes, counts and judges the events of a trial, in either world or from a file.
class Recorder : boost::noncopyable {
 public:
  enum class Keeps : std::uint8_t {
    all,
    latest,  // of a trial that may be long: it tells the stories and takes the figures as it goes
  };

  // It writes them to `history`, if there is one.
  Recorder(Header header, const CheckSuite& checks, const Policy& policy, Keeps keeps,
           HistoryWriter* history = nullptr);
  ~Recorder();

  void feed(Event&& event);
  // All but `injected`.
  TrialResult finish();

  Judge::OnExample on_example;  // may be empty

 private:
  class Streaming;

  void digest_batch();
  void write_batch();

  TrialResult result_;
  HistoryWriter* history_;
  Judge judge_;
  std::vector<Event> batch_;
  std::unique_ptr<Streaming> streaming_;  // null if all events are kept
};

}  // namespace lockstep::inline trial
