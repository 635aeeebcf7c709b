#include "redis/transport/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/descriptor.hpp"

namespace lockstep::redis {
namespace {

std::string reason_of(unsigned long error) {
  if (ERR_GET_LIB(error) == ERR_LIB_SYS) return error_text(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason == nullptr ? "unknown error" : reason;
}

void insist(int result, std::string_view what, const std::string& file) {
  if (result == 1) return;
  const std::string reason = reason_of(ERR_peek_error());
  ERR_clear_error();
  throw InputError(fmt::format("cannot use {} as {} in PEM form: {}", file, what, reason));
}

// OpenSSL would otherwise ask at the terminal, and a CI job would hang.
int no_passphrase(char* /*room*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::string explain(const SSL* session, unsigned long error) {
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    std::string_view advice = "; --tls-ca names the authority to trust";
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
      advice = "; --tls-name gives the name that it was made for";
    if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID) advice = "";
    return fmt::format("its certificate is not trusted: {}{}", X509_verify_cert_error_string(verdict),
                       advice);
  }
  const std::string reason = reason_of(error);
  if (!contains_text(reason, "alert"))
    return fmt::format("TLS failed: {}; if that port speaks plain text, write redis://", reason);
  return fmt::format("it refused the TLS handshake ({}); {}", reason,
                     SSL_get_certificate(session) == nullptr
                         ? "if it wants a client certificate, pass --tls-cert and --tls-key"
                         : "does it trust the client certificate?");
}

}  // namespace

Tls::Tls(const TlsOptions& options)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free), server_name_(options.server_name) {
  SSL_CTX* context = context_.get();
  if (context == nullptr) throw EnvironmentError("OpenSSL cannot start: " + reason_of(ERR_get_error()));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // An idle connection keeps no buffers, as there may be ten thousand.
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  // RESP shows by itself where a reply was cut short.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_default_passwd_cb(context, no_passphrase);

  if (options.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    insist(SSL_CTX_load_verify_locations(context, options.ca_file.c_str(), nullptr),
           "the authorities' certificates", options.ca_file);
  }
  if (options.certificate_file.empty()) return;
  insist(SSL_CTX_use_certificate_chain_file(context, options.certificate_file.c_str()),
         "a client certificate", options.certificate_file);
  const std::string& key = options.key_file.empty() ? options.certificate_file : options.key_file;
  constexpr std::string_view fitting_key = "the client certificate's unencrypted key";
  insist(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), fitting_key, key);
  insist(SSL_CTX_check_private_key(context), fitting_key, key);
}

TlsSession::TlsSession(const Tls& tls, int socket, const std::string& host)
    : session_(SSL_new(tls.context_.get()), SSL_free) {
  SSL* session = session_.get();
  if (session == nullptr || SSL_set_fd(session, socket) != 1) throw std::bad_alloc();
  SSL_set_connect_state(session);
  std::string name = tls.server_name_.empty() ? host : tls.server_name_;
  // SNI takes names only.
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) == 1) return;
  SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // With an empty name, OpenSSL would take any certificate.
  if (name.empty() || SSL_set1_host(session, name.c_str()) != 1 ||
      SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) != 1)
    throw InputError(fmt::format("TLS cannot use \"{}\" as a server's name", name));
}

std::optional<std::size_t> TlsSession::read(std::span<char> room) {
  if (broken_) return std::nullopt;
  std::size_t size = 0;
  ERR_clear_error();
  return SSL_read_ex(session_.get(), room.data(), room.size(), &size) == 1 ? size : stopped();
}

std::optional<std::size_t> TlsSession::write(std::string_view bytes) {
  if (broken_) return std::nullopt;
  std::size_t size = 0;
  ERR_clear_error();
  return SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &size) == 1 ? size : stopped();
}

void TlsSession::finish_sending() {
  if (!broken_ && failure_.empty() && SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
}

bool TlsSession::waits_to_send() const { return SSL_want(session_.get()) == SSL_WRITING; }

std::optional<std::size_t> TlsSession::stopped() {
  const int system_error = errno;
  const int cause = SSL_get_error(session_.get(), 0);
  if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) return 0;
  // After a failed write, the alert that says why may still be read.
  if (cause == SSL_ERROR_SYSCALL && system_error != 0 && failure_.empty())
    failure_ = error_text(system_error);
  if (cause == SSL_ERROR_SSL) {
    broken_ = true;
    failure_ = explain(session_.get(), ERR_peek_error());
    // So that whoever watches the socket hears of it.
    shutdown(SSL_get_fd(session_.get()), SHUT_RDWR);
  }
  return std::nullopt;
}

}  // namespace lockstep::redis
