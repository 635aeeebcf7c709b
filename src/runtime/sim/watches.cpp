#include "runtime/sim/watches.hpp"

#include <sys/epoll.h>

namespace lockstep::sim {

class Watches::Entry final : public Watch {
 public:
  Entry(Watches& watches, int descriptor, Signal& ready)
      : watches_(watches), descriptor_(descriptor), number_(++watches.added_) {
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.u64 = number_}};
    if (epoll_ctl(watches_.epoll_.number(), EPOLL_CTL_ADD, descriptor_, &event) != 0)
      throw EnvironmentError("cannot watch a connection: " + error_text() + "; see `ulimit -n`");
    watches_.signals_[number_] = &ready;
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() override {
    epoll_ctl(watches_.epoll_.number(), EPOLL_CTL_DEL, descriptor_, nullptr);
    watches_.signals_.erase(number_);
  }

 private:
  Watches& watches_;
  int descriptor_;
  std::uint64_t number_;
};

std::unique_ptr<Watch> Watches::add(int descriptor, Signal& ready) {
  if (!epoll_) epoll_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
  return std::make_unique<Entry>(*this, descriptor, ready);
}

void Watches::look() {
  if (signals_.empty()) return;
  std::vector<epoll_event> events(signals_.size());
  const int ready = uninterrupted(
      [&] { return epoll_wait(epoll_.number(), events.data(), static_cast<int>(events.size()), 0); });
  events.resize(static_cast<std::size_t>(std::max(ready, 0)));
  std::ranges::sort(events, {}, [](const epoll_event& event) -> std::uint64_t { return event.data.u64; });
  for (const epoll_event& event : events) signals_.at(std::uint64_t{event.data.u64})->notify();
}

}  // namespace lockstep::sim
