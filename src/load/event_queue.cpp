#include "load/event_queue.hpp"

#include <utility>

namespace lockstep::load {
namespace {

constexpr std::size_t load_size = 256;
constexpr std::size_t most_loads = 256;

}  // namespace

EventQueue::EventQueue(std::function<void(Event&&)> consume)
    : consume_(std::move(consume)), thread_([this] { carry(); }) {}

EventQueue::~EventQueue() {
  if (thread_.joinable()) stop();
}

void EventQueue::send(Event&& event) {
  loading_.push_back(std::move(event));
  if (loading_.size() == load_size) dispatch();
}

void EventQueue::finish() {
  stop();
  if (error_) std::rethrow_exception(error_);
}

void EventQueue::dispatch() {
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return under_way_.size() < most_loads || error_; });
    if (error_) std::rethrow_exception(error_);
    under_way_.push_back(std::exchange(loading_, {}));
    if (!emptied_.empty()) {
      loading_ = std::move(emptied_.back());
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

void EventQueue::carry() {
  std::unique_lock lock(mutex_);
  for (bool last = false; !last && !error_;) {
    changed_.wait(lock, [this] { return stopping_ || !under_way_.empty(); });
    last = under_way_.empty();
    Load load = std::move(last ? loading_ : under_way_.front());
    if (!last) under_way_.pop_front();
    lock.unlock();
    std::exception_ptr error;
    try {
      for (Event& event : load) consume_(std::move(event));
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    load.clear();
    lock.lock();
    error_ = error;
    emptied_.push_back(std::move(load));
    changed_.notify_all();
  }
}

}  // namespace lockstep::load
