#pragma once

#include <memory>
#include <string>
#include <vector>

#include "os/descriptor.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::service {

// Every part is escaped already.
struct HttpRequest {
  std::string method;
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string_view content_type;  // empty: it has no body
  std::string body;
};

struct HttpReply {
  unsigned status = 0;
  std::string body;
};

// HTTP/1.1 on a socket that never blocks, one request at a time.
class HttpConnection : boost::noncopyable {
 public:
  HttpConnection();
  ~HttpConnection();

  // Begins a new exchange, which `send` then starts.
  void prepare(const HttpRequest& request);
  // `socket` may be none, which counts as a refused connection.
  void open(World& world, Descriptor socket);
  void send();
  // Moves what bytes it can. True once the exchange has its reply or its error.
  bool advance();
  // The exchange, if it has not ended, gets this error.
  void close(std::string_view why);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  // The server has taken the connection, and has neither written to it nor closed it since the last reply.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] bool ended() const { return reply || !error.empty(); }

  std::optional<HttpReply> reply;
  std::string error;
  bool reused = false;  // a server may close such a connection at any moment
  Time idle_since{};
  Signal changed;

 private:
  struct Parser;

  void parse(bool at_end);

  std::unique_ptr<Parser> parser_;
  std::string unsent_;
  std::string unparsed_;
  bool sending_ = false;
  bool expects_no_body_ = false;
  Descriptor socket_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace lockstep::service
