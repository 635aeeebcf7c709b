#include "cli/secrets.hpp"

#include <cstdlib>
#include <cstring>

#include <unistd.h>

#include "redis/transport/url.hpp"

namespace lockstep::cli {
namespace {

constexpr const char* password_variable = "LOCKSTEP_REDIS_PASSWORD";

struct Secrets {
  std::string password;
  std::vector<std::string> urls;  // with credentials, each from its "://" on
};

Secrets& secrets() {
  static Secrets kept;
  return kept;
}

// /proc shows the bytes that the process started with, even after unsetenv.
void wipe_variable(const std::string& name) {
  if (char* value = std::getenv(name.c_str())) std::memset(value, '*', std::strlen(value));
  unsetenv(name.c_str());
}

}  // namespace

Arguments take_secrets(std::span<char*> words) {
  Arguments arguments(words.begin(), words.end());
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = arguments[index];
    const std::string shown = redis::without_credentials(word);
    if (shown == word) continue;
    shown.copy(words[index], shown.size());
    secrets().urls.push_back(word.substr(word.find("://")));
  }
  if (const char* password = std::getenv(password_variable)) secrets().password = password;

  // After --redis "$REDIS_URL", that variable holds the password too.
  std::vector<std::string> names = {password_variable};
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    for (const std::string& url : secrets().urls) {
      if (entry.ends_with(url)) names.emplace_back(entry.substr(0, entry.find('=')));
    }
  }
  for (const std::string& name : names) wipe_variable(name);
  return arguments;
}

const std::string& password_from_environment() { return secrets().password; }

std::string without_secrets(std::string message) {
  for (const std::string& url : secrets().urls) {
    // Without the slashes, which a message may have joined as it would a path's.
    constexpr std::size_t slashes = 3;
    const std::string secret = url.substr(slashes);
    const std::string shown = redis::without_credentials(url).substr(slashes);
    for (auto at = message.find(secret); at != std::string::npos; at = message.find(secret, at + 1))
      message.replace(at, secret.size(), shown);
  }
  return message;
}

}  // namespace lockstep::cli
