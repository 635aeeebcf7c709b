#include "runtime/live/side_loop.hpp"

#include <algorithm>

namespace lockstep::live {

struct SideLoop::SharedSocket final : AsyncSocket::Receiver {
  SharedSocket(SideLoop& its_loop, redis::Endpoint its_endpoint, AsyncSocket::Receiver& its_receiver)
      : loop(its_loop), endpoint(std::move(its_endpoint)), receiver(&its_receiver) {}

  void on_frame(redis::Frame frame) override { loop.unreported_.push_back({self, std::move(frame)}); }
  void on_closed() override { loop.unreported_.push_back({self, std::nullopt}); }

  SideLoop& loop;
  const redis::Endpoint endpoint;
  AsyncSocket::Receiver* receiver;  // the run's thread's; null once the handle is gone
  // The loop's thread's, from opening to closing:
  std::optional<AsyncSocket> socket;
  std::shared_ptr<SharedSocket> self;
};

class SideLoop::RelayedSocket final : public SocketHandle {
 public:
  explicit RelayedSocket(std::shared_ptr<SharedSocket> shared) : shared_(std::move(shared)) {
    order(Order::Kind::open);
  }
  ~RelayedSocket() override {
    shared_->receiver = nullptr;
    order(Order::Kind::close);
  }

  void send(const redis::Command& command) override {
    redis::encode(command, order(Order::Kind::send).bytes);
  }
  void finish_sending() override { order(Order::Kind::finish); }

 private:
  Order& order(Order::Kind kind) { return shared_->loop.unsubmitted_.emplace_back(Order{shared_, kind}); }

  std::shared_ptr<SharedSocket> shared_;
};

SideLoop::SideLoop(const Poller& home) : home_(home), thread_([this] { serve(); }) {}

SideLoop::~SideLoop() {
  submit();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  poller_.wake();
  thread_.join();
}

std::unique_ptr<SocketHandle> SideLoop::open_socket(const redis::Endpoint& endpoint,
                                                    AsyncSocket::Receiver& receiver) {
  return std::make_unique<RelayedSocket>(std::make_shared<SharedSocket>(*this, endpoint, receiver));
}

void SideLoop::submit() {
  if (unsubmitted_.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::move(unsubmitted_, std::back_inserter(orders_));
  }
  unsubmitted_.clear();
  poller_.wake();
}

void SideLoop::deliver() {
  std::vector<Arrival> arrivals;
  {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(error_);
    arrivals.swap(arrivals_);
  }
  for (auto& [shared, frame] : arrivals) {
    if (shared->receiver == nullptr) continue;
    if (frame) {
      shared->receiver->on_frame(std::move(*frame));
    } else {
      shared->receiver->on_closed();
    }
  }
}

void SideLoop::serve() {
  std::vector<Order> orders;
  // It goes on after an error, since only this thread may close its sockets.
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
      home_.wake();
    }
  };
  for (bool stopping = false; !stopping; orders.clear()) {
    guarded([&] { poller_.wait_until(Poller::Clock::time_point::max()); });
    {
      const std::lock_guard lock(mutex_);
      std::ranges::move(unreported_, std::back_inserter(arrivals_));
      orders.swap(orders_);
      stopping = stopping_;
    }
    if (!unreported_.empty()) home_.wake();
    unreported_.clear();
    for (const Order& order : orders) guarded([&] { carry_out(order); });
  }
}

void SideLoop::carry_out(const Order& order) {
  SharedSocket& shared = *order.shared;
  if (order.kind == Order::Kind::open) {
    shared.socket.emplace(poller_, shared.endpoint, shared);
    shared.self = order.shared;
  } else if (order.kind == Order::Kind::close) {
    shared.socket.reset();
    shared.self.reset();
  } else if (shared.socket) {
    shared.socket->queue() += order.bytes;
    if (order.kind == Order::Kind::finish) shared.socket->finish_sending();
    shared.socket->flush();
  }
}

}  // namespace lockstep::live
