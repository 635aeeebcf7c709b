#include "load/event_queue.hpp"

#include <cassert>
#include <utility>

namespace lockstep::load {
namespace {

constexpr std::size_t events_per_batch = 256;
constexpr std::size_t most_batches = 256;

}  // namespace

EventQueue::EventQueue(std::function<void(Event&&)> consume)
    : consume_(std::move(consume)), thread_([this] { consume_batches(); }) {}

EventQueue::~EventQueue() {
  if (thread_.joinable()) stop();
}

void EventQueue::send(Event&& event) {
  filling_.push_back(std::move(event));
  if (filling_.size() == events_per_batch) dispatch();
}

void EventQueue::finish() {
  stop();
  if (error_) std::rethrow_exception(error_);
}

void EventQueue::dispatch() {
  assert(thread_.joinable());
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return queued_.size() < most_batches || error_; });
    if (error_) std::rethrow_exception(error_);
    queued_.push_back(std::exchange(filling_, {}));
    if (!emptied_.empty()) {
      filling_ = std::move(emptied_.back());
      emptied_.pop_back();
    }
  }
  changed_.notify_all();
}

void EventQueue::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void EventQueue::consume_batches() {
  std::unique_lock lock(mutex_);
  for (bool last = false; !last && !error_;) {
    changed_.wait(lock, [this] { return stopping_ || !queued_.empty(); });
    last = queued_.empty();
    Batch batch = std::move(last ? filling_ : queued_.front());
    if (!last) queued_.pop_front();
    lock.unlock();
    std::exception_ptr error;
    try {
      for (Event& event : batch) consume_(std::move(event));
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    batch.clear();
    lock.lock();
    error_ = error;
    emptied_.push_back(std::move(batch));
    changed_.notify_all();
  }
}

}  // namespace lockstep::load
