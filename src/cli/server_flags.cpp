#include "cli/server_flags.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "cli/secrets.hpp"
#include "redis/transport/tls.hpp"
#include "redis/transport/url.hpp"

namespace lockstep::cli {
namespace {

constexpr std::array tls_flags = {"tls-ca", "tls-cert", "tls-key", "tls-name"};

std::shared_ptr<const redis::Tls> tls_of(const Flags& flags) {
  for (const char* name : tls_flags) {
    if (flags.value(name) == "") throw InputError(fmt::format("--{} is empty", name));
  }
  if (flags.has("tls-key") && !flags.has("tls-cert")) throw InputError("--tls-key needs --tls-cert");
  return std::make_shared<const redis::Tls>(
      redis::TlsOptions{.ca_file = flags.value("tls-ca").value_or(""),
                        .certificate_file = flags.value("tls-cert").value_or(""),
                        .key_file = flags.value("tls-key").value_or(""),
                        .server_name = flags.value("tls-name").value_or("")});
}

}  // namespace

std::vector<Flag> with_redis_flags(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"redis", "URL",
        "run live on this server: redis://, rediss://, valkey://, valkeys:// or unix://. The password may be "
        "in "
        "LOCKSTEP_REDIS_PASSWORD"},
       {"allow-unconfined", "",
        "with --redis, run even if other people's keys could be changed, deleted or evicted"},
       {"allow-server-faults", "", "with --redis, allow faults that the server's other users would feel"},
       {"tls-ca", "FILE", "with rediss://, the authorities to trust (default: the system's)"},
       {"tls-cert", "FILE", "with rediss://, a client certificate"},
       {"tls-key", "FILE", "its key, unless that is in the same file"},
       {"tls-name", "NAME", "the name on the server's certificate, and for SNI (default: the URL's host)"}});
  return flags;
}

std::optional<ExternalOptions> external_options_of(const Flags& flags) {
  std::optional<redis::Url> url;
  if (const auto text = flags.value("redis")) url = redis::parse_url(*text);
  for (const char* name : tls_flags) {
    if (flags.has(name) && !(url && url->wants_tls))
      throw InputError(fmt::format("--{} needs --redis with a rediss:// or valkeys:// URL", name));
  }
  for (const std::string& program : flags.values("server")) {
    if (url) throw InputError("--server starts a server and --redis uses yours; give only one of them");
    if (program.find("://") != std::string::npos)
      throw InputError("--server takes a program to start; for a server that is running, write --redis URL");
  }
  if (!url) return std::nullopt;
  if (url->wants_tls) url->endpoint.tls = tls_of(flags);
  if (url->endpoint.password.empty()) url->endpoint.password = password_from_environment();
  return ExternalOptions{{std::move(url->endpoint), flags.has("allow-unconfined")},
                         flags.has("allow-server-faults")};
}

std::vector<RunSpec> prepare_runs(const Flags& flags, const std::vector<scenario::Scenario>& scenarios) {
  if (const std::optional<ExternalOptions> external = external_options_of(flags))
    return run::prepare_external(scenarios, *external);
  return run::prepare(scenarios, flags.has("server") ? flags.values("server") : Arguments{"redis-server"});
}

}  // namespace lockstep::cli
