#include "targets/http/http_connection.hpp"

#include <array>

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/serializer.hpp>
#include <boost/beast/http/string_body.hpp>
#include <sys/socket.h>

namespace lockstep::service {
namespace {

namespace http = boost::beast::http;

constexpr std::uint32_t largest_header = std::uint32_t{64} << 10U;
constexpr std::uint64_t largest_body = std::uint64_t{8} << 20U;

void serialize(const HttpRequest& request, std::string& bytes) {
  http::request<http::string_body> message;
  message.method_string(request.method);
  message.target(request.target);
  message.set(http::field::host, "127.0.0.1");
  if (!request.content_type.empty())
    message.set(http::field::content_type, {request.content_type.data(), request.content_type.size()});
  for (const auto& [name, value] : request.headers) message.set(name, value);
  message.body() = request.body;
  message.prepare_payload();

  http::request_serializer<http::string_body> serializer(message);
  for (boost::beast::error_code none; !serializer.is_done();) {
    const std::size_t before = bytes.size();
    serializer.next(none, [&](boost::beast::error_code& /*none*/, const auto& buffers) {
      for (const auto buffer : buffers) bytes.append(static_cast<const char*>(buffer.data()), buffer.size());
    });
    serializer.consume(bytes.size() - before);
  }
}

}  // namespace

// Beast's parser serves for one message.
struct HttpConnection::Parser {
  void restart(bool expects_no_body) {
    message.emplace();
    message->eager(true);
    message->header_limit(largest_header);
    message->body_limit(largest_body);
    message->skip(expects_no_body);
  }

  std::optional<http::response_parser<http::string_body>> message;
};

HttpConnection::HttpConnection() : parser_(std::make_unique<Parser>()) {}

HttpConnection::~HttpConnection() = default;

void HttpConnection::prepare(const HttpRequest& request) {
  reused = is_open();
  reply.reset();
  error.clear();
  sending_ = false;
  unsent_.clear();
  serialize(request, unsent_);
  expects_no_body_ = request.method == "HEAD";
  parser_->restart(expects_no_body_);
}

void HttpConnection::open(World& world, Descriptor socket) {
  socket_ = std::move(socket);
  if (!socket_) close("Connection refused");
  if (socket_) watch_ = world.watch(socket_.number(), changed);
}

void HttpConnection::send() {
  sending_ = true;
  while (socket_ && !unsent_.empty()) {
    const ssize_t sent =
        ::send(socket_.number(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) close(error_text());
    if (sent < 0) return;
    unsent_.erase(0, static_cast<std::size_t>(sent));
  }
}

bool HttpConnection::advance() {
  if (sending_) send();
  while (sending_ && !ended()) {
    std::array<char, 16384> block;  // not cleared: that would cost more than the read
    const ssize_t size = recv(socket_.number(), block.data(), block.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) break;
    if (size < 0) {
      close(error_text());
    } else {
      unparsed_.append(block.data(), static_cast<std::size_t>(size));
      parse(size == 0);
    }
  }
  return ended();
}

void HttpConnection::parse(bool at_end) {
  auto& parser = parser_->message;
  boost::beast::error_code failure;
  while (!failure && !unparsed_.empty() && !parser->is_done()) {
    unparsed_.erase(0, parser->put(boost::asio::buffer(unparsed_), failure));
    // Such as "100 Continue", which the real reply follows.
    if (parser->is_done() && parser->get().result_int() / 100 == 1) parser_->restart(expects_no_body_);
  }
  if (failure && failure != http::error::need_more) {
    close("the reply is no HTTP that lockstep can read: " + failure.message());
    return;
  }
  if (at_end && parser->is_header_done() && parser->need_eof()) parser->put_eof(failure);
  if (parser->is_done()) {
    reply = {parser->get().result_int(), std::move(parser->get().body())};
    // After an exception, some servers hang up without having said so.
    at_end =
        at_end || !parser->keep_alive() || !unparsed_.empty() || !unsent_.empty() || reply->status >= 500;
  }
  if (at_end) close("the connection closed before the whole reply had come");
}

void HttpConnection::close(std::string_view why) {
  if (!ended()) error = why;
  watch_.reset();
  // Unlike close(), this hangs up even while a child that another thread is starting holds a copy.
  if (socket_) shutdown(socket_.number(), SHUT_RDWR);
  socket_ = Descriptor();
  changed.notify();
}

bool HttpConnection::is_quiet() const {
  char byte = 0;
  return socket_ && recv(socket_.number(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

}  // namespace lockstep::service
