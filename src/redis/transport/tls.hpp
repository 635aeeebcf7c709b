#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

struct ssl_ctx_st;
struct ssl_st;

namespace lockstep::redis {

struct TlsOptions {
  std::string ca_file;  // empty: the system's authorities
  std::string certificate_file;
  std::string key_file;     // empty: the key is in the certificate's file
  std::string server_name;  // for SNI and the certificate, in place of the host's
};

// What all the connections to a server share. Nothing turns the check of its certificate off.
class Tls {
 public:
  // Throws InputError for a file that cannot be used.
  explicit Tls(const TlsOptions& options);

 private:
  friend class TlsSession;
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  std::string server_name_;
};

// TLS on a socket that never blocks. Its members are Stream's, and the first of them shakes hands.
class TlsSession {
 public:
  TlsSession(const Tls& tls, int socket, const std::string& host);

  std::optional<std::size_t> read(std::span<char> room);
  std::optional<std::size_t> write(std::string_view bytes);
  void finish_sending();
  [[nodiscard]] bool waits_to_send() const;
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  std::optional<std::size_t> stopped();

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  bool broken_ = false;
  std::string failure_;
};

}  // namespace lockstep::redis
