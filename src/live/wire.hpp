#pragma once

#include <array>
#include <functional>
#include <memory>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>

#include "redis/resp.hpp"

namespace lockstep {

// An asynchronous socket that speaks RESP. Its pending reads and writes keep it alive.
class Wire : public std::enable_shared_from_this<Wire> {
 public:
  struct Handlers {
    std::function<void(redis::Reply)> frame;
    std::function<void()> closed;
  };

  explicit Wire(boost::asio::io_context& io) : socket_(io) {}

  // Throws boost::system::system_error.
  void open(const std::string& path, Handlers handlers) {
    handlers_ = std::move(handlers);
    socket_.connect(boost::asio::local::stream_protocol::endpoint(path));
    read();
  }

  void send(const redis::Command& command) {
    redis::encode(command, queued_);
    if (writing_.empty()) write();
  }

  // The server closes its side once it has read all that was sent.
  void finish_sending() {
    boost::system::error_code ignored;
    socket_.shutdown(boost::asio::socket_base::shutdown_send, ignored);
  }

  // No handler is called after this.
  void close() {
    boost::system::error_code ignored;
    socket_.close(ignored);
  }

 private:
  void read() {
    socket_.async_read_some(boost::asio::buffer(incoming_),
                            [self = shared_from_this()](boost::system::error_code error, std::size_t size) {
                              self->on_read(error, size);
                            });
  }

  void on_read(boost::system::error_code error, std::size_t size) {
    if (!socket_.is_open()) return;
    if (error) {
      handlers_.closed();
      return;
    }
    parser_.feed({incoming_.data(), size});
    while (auto frame = parser_.next()) handlers_.frame(std::move(*frame));
    read();
  }

  // A failed write needs no handling of its own: the read fails too.
  void write() {
    writing_.swap(queued_);
    boost::asio::async_write(socket_, boost::asio::buffer(writing_),
                             [self = shared_from_this()](boost::system::error_code error, std::size_t) {
                               self->writing_.clear();
                               if (!error && !self->queued_.empty()) self->write();
                             });
  }

  boost::asio::local::stream_protocol::socket socket_;
  Handlers handlers_;
  redis::Parser parser_;
  std::array<char, 4096> incoming_{};
  std::string writing_;
  std::string queued_;
};

}  // namespace lockstep
