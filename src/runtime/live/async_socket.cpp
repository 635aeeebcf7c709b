#include "runtime/live/async_socket.hpp"

#include <array>

namespace lockstep::live {

AsyncSocket::AsyncSocket(Poller& poller, const redis::Endpoint& endpoint, Receiver& receiver)
    : poller_(poller), receiver_(receiver), stream_(endpoint) {
  for (const redis::Command& command : redis::greeting(endpoint)) {
    redis::encode(command, greeting_);
    ++unanswered_greetings_;
  }
  poller_.add(stream_.descriptor(), *this);
}

AsyncSocket::~AsyncSocket() { poller_.remove(stream_.descriptor()); }

void AsyncSocket::flush() {
  if (closed_) return;
  // A command behind a refused SELECT would run in the wrong database.
  if (unanswered_greetings_ > 0) {
    write(greeting_);
    return;
  }
  write(queued_);
  if (queued_.empty() && std::exchange(finishing_, false)) stream_.finish_sending();
}

// A failed write needs no handling of its own: the read fails too.
void AsyncSocket::write(std::string& bytes) {
  while (!bytes.empty()) {
    const std::size_t sent = stream_.write(bytes).value_or(0);
    if (sent == 0) return;
    bytes.erase(0, sent);
  }
}

void AsyncSocket::on_ready(bool hung_up) {
  std::array<char, 16384> block;  // not cleared: that would cost more than parsing a reply
  while (!closed_ && !paused_) {
    const std::optional<std::size_t> size = stream_.read(block);
    if (!size) {
      close();
      return;
    }
    if (*size == 0) break;
    framer_.feed({block.data(), *size});
    for (auto frame = framer_.next(); frame && !closed_; frame = framer_.next()) take(redis::Frame(*frame));
    if (*size < block.size() && !hung_up && stream_.short_read_drains()) break;
  }
  flush();
}

void AsyncSocket::pause(bool paused) {
  if (std::exchange(paused_, paused) && !paused) on_ready(true);
}

void AsyncSocket::close() {
  closed_ = true;
  receiver_.on_closed();
}

void AsyncSocket::take(redis::Frame frame) {
  if (unanswered_greetings_ == 0) {
    receiver_.on_frame(std::move(frame));
    return;
  }
  --unanswered_greetings_;
  if (!frame.reply.is_error()) return;
  receiver_.on_refused(frame.reply);
  close();
}

}  // namespace lockstep::live
