#pragma once

#include "redis/transport/endpoint.hpp"

namespace lockstep::redis {

struct Url {
  Endpoint endpoint;  // without its TLS
  bool wants_tls = false;
};

// redis://, rediss://, the same with valkey, or unix://. Throws InputError, which quotes nothing: any part
// may be a stray password.
Url parse_url(std::string_view text);

// The word with stars over all that may be a URL's credentials. Its length stays.
std::string without_credentials(std::string word);

}  // namespace lockstep::redis
