#include "runtime/live/poller.hpp"

#include <array>
#include <span>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "base/errors.hpp"

namespace lockstep::live {
namespace {

void watch(const Descriptor& epoll, int descriptor, std::uint32_t events, Poller::Listener* listener) {
  epoll_event event{.events = events | EPOLLET, .data = {.ptr = listener}};
  if (epoll_ctl(epoll.number(), EPOLL_CTL_ADD, descriptor, &event) != 0)
    throw EnvironmentError("cannot watch another file: " + error_text() + "; see `ulimit -n`");
}

}  // namespace

Poller::Poller()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)),
      wake_up_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  // Each expiry and each ring is an edge of its own, so neither needs to be read.
  watch(epoll_, alarm_.number(), EPOLLIN, nullptr);
  watch(epoll_, wake_up_.number(), EPOLLIN, nullptr);
}

void Poller::add(int descriptor, Listener& listener) {
  watch(epoll_, descriptor, EPOLLIN | EPOLLOUT | EPOLLRDHUP, &listener);
}

// Closing is not enough while a child that is being started shares the descriptor.
void Poller::remove(int descriptor) { epoll_ctl(epoll_.number(), EPOLL_CTL_DEL, descriptor, nullptr); }

void Poller::wake() const { eventfd_write(wake_up_.number(), 1); }

void Poller::wait_until(Clock::time_point deadline) {
  const Clock::time_point now = Clock::now();
  if (deadline > now && (deadline < alarm_due_ || alarm_due_ <= now)) {
    const auto since_boot = deadline.time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
    const itimerspec due{.it_value = {seconds.count(), (since_boot - seconds).count()}};
    timerfd_settime(alarm_.number(), TFD_TIMER_ABSTIME, &due, nullptr);
    alarm_due_ = deadline;
  }

  bool may_wait = deadline > now;
  std::array<epoll_event, 256> events;  // not cleared: that would cost more than the call
  const int room = static_cast<int>(events.size());
  // All that has arrived is taken, so that a reply is never overtaken by its timeout.
  for (int count = room; count == room; may_wait = false) {
    const Clock::time_point before = may_wait ? Clock::now() : Clock::time_point();
    count = epoll_wait(epoll_.number(), events.data(), room, may_wait ? -1 : 0);
    if (may_wait) idle_time_ += Clock::now() - before;
    for (const epoll_event& event : std::span(events.data(), static_cast<std::size_t>(std::max(count, 0)))) {
      if (event.data.ptr == nullptr) continue;
      static_cast<Listener*>(event.data.ptr)
          ->on_ready((event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0);
    }
  }
}

}  // namespace lockstep::live
