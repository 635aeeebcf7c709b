#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include <boost/core/noncopyable.hpp>

#include "history/event.hpp"

namespace lockstep::load {

// Carries events, in order, to a consumer on a thread of its own, so that judging and writing them holds no
// client up. The sender waits only when the consumer is far behind.
class EventQueue : boost::noncopyable {
 public:
  explicit EventQueue(std::function<void(Event&&)> consume);
  // Delivers what is left.
  ~EventQueue();

  // Both throw what the consumer threw, after which it gets nothing more.
  void send(Event&& event);
  void finish();

 private:
  using Batch = std::vector<Event>;

  void dispatch();
  void stop();
  void consume_batches();

  std::function<void(Event&&)> consume_;
  Batch filling_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> queued_;
  std::vector<Batch> emptied_;
  std::exception_ptr error_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace lockstep::load
