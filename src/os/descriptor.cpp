
#include "os/descriptor.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <sys/resource.h>

namespace lockstep::inline os {

std::int64_t raise_file_limit() {
  // Some containers allow a billion, and some children would close each of them in turn.
  constexpr rlim_t plenty = 262'144;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{std::max(files.rlim_cur, std::min(files.rlim_max, plenty)), files.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  return static_cast<std::int64_t>(std::min<rlim_t>(files.rlim_cur, INT32_MAX));
}

EnvironmentError no_more_connections(int error) {
  if (error != EMFILE) return EnvironmentError("cannot open another connection: " + error_text(error));
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return EnvironmentError(fmt::format(
      "cannot open another connection: the limit of {} open files is reached. Each background task "
      "and subscription takes one beside its client's; use fewer clients, or raise `ulimit -Hn`",
      files.rlim_cur));
}

}  // namespace lockstep::inline os
