#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include <boost/core/noncopyable.hpp>

#include "base/hash.hpp"
#include "runtime/core/spot.hpp"

namespace lockstep::inline runtime {

// Where a decision is made. It stays the same when other clients or earlier iterations change, which lets a
// replay or a shrunk trial find its decisions again.
struct Label {
  std::int32_t client = 0;  // the slot, from 1, which a crashed client's replacement inherits; 0: the trial
  std::int32_t call = 0;    // the client's iteration
  std::int32_t step = 0;    // the part of the iteration: a call of a recipe's function, or a background task
  std::int32_t point = 0;   // two to a command: its request, then its reply

  auto operator<=>(const Label&) const = default;
};

enum class Nature : std::uint8_t {
  input,    // keys, quantities, operations: drawn at the chance asked for
  setting,  // of the whole trial, such as its stock
  pause,    // think and hold times
  lag,      // how slowly a command travels
  fault,
  absence,  // a client puts off an iteration, leaves it out, or leaves
};

// The kind of a decision. Its name is stored in replay files.
struct Topic {
  constexpr Topic(std::string_view topic_name, Nature topic_nature)
      : name(topic_name), id(hash_text(topic_name)), nature(topic_nature) {}

  std::string_view name;
  std::uint64_t id;
  Nature nature;
};

namespace topics {
inline constexpr Topic skip{"skip", Nature::absence};
inline constexpr Topic leave{"leave", Nature::absence};
// An iteration waits until this many hops, less one, after the trial's start. Only shrinking says so:
// iterations that are pinned to their times stay there when others are dropped.
inline constexpr Topic start{"start", Nature::absence};
inline constexpr Topic think{"think", Nature::pause};
inline constexpr Topic hold{"hold", Nature::pause};
// A search never draws these; only a rerun and its replay file say them. With the first, an adapter's idle
// timers are never late. With the second, no poll is slowed.
inline constexpr Topic punctual{"punctual-timers", Nature::input};
inline constexpr Topic full_speed{"full-speed", Nature::input};
inline constexpr Topic lag{"lag", Nature::lag};
}  // namespace topics

struct Question {
  Label label;
  const Topic& topic;
  int options = 2;
  double chance = 0;         // of an answer other than 0, as the asker would draw it
  bool fixed = false;        // the user set that chance, so a search must keep it
  Spot spot;                 // of a fault
  std::string_view command;  // its name, at a request or a reply
};

// Makes every decision of a trial.
class Chooser : boost::noncopyable {
 public:
  virtual ~Chooser() = default;

  // In [0, options); 0 means that nothing unusual happens.
  virtual int choose(const Question& question) = 0;
  // A client begins an iteration, after the warm-up.
  virtual void count_iteration() {}

  // Every option is as likely as any other.
  int pick(Label label, const Topic& topic, int options) {
    return options < 2 ? 0 : choose({label, topic, options, 1.0 - 1.0 / options});
  }
};

}  // namespace lockstep::inline runtime
