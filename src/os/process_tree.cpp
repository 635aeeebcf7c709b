#include "os/process_tree.hpp"

#include <array>
#include <csignal>
#include <fstream>

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "os/numbers_in.hpp"

namespace lockstep::inline os {
namespace {

// Of /proc/PID/stat, counted from after the name.
enum Field : std::uint8_t {
  state = 0,
  parent = 1,
  group = 2,
  first_cpu_time = 11,
  last_cpu_time = 14,
  start_time = 19
};

// A one-line file of /proc, after the name in parentheses if it has one. Empty if its process is gone.
class Words {
 public:
  explicit Words(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const ssize_t size = read(file.number(), bytes_.data(), bytes_.size());
    size_ = static_cast<std::size_t>(std::max<ssize_t>(size, 0));
  }

  std::string_view operator[](std::size_t index) const {
    std::string_view rest(bytes_.data(), size_);
    if (const auto name_end = rest.rfind(") "); name_end != std::string_view::npos)
      rest.remove_prefix(name_end + 2);
    for (; index > 0; --index) rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    return rest.substr(0, rest.find_first_of(" \n"));
  }
  [[nodiscard]] std::int64_t integer(std::size_t index) const {
    return parse_integer((*this)[index]).value_or(0);
  }

 private:
  std::array<char, 512> bytes_{};
  std::size_t size_ = 0;
};

Words status_of(int pid) { return Words(fmt::format("/proc/{}/stat", pid)); }

// Go's runtime asks the kernel for the time, even in a program that links libc.
bool is_go(int pid) {
  std::ifstream program(fmt::format("/proc/{}/exe", pid), std::ios::binary);
  const auto read_at = [&](std::uint64_t offset, auto& into) {
    program.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&into), sizeof into);
  };
  Elf64_Ehdr header{};
  Elf64_Shdr names{};
  std::array<char, 4096> text{};
  read_at(0, header);
  read_at(header.e_shoff + (std::uint64_t{header.e_shstrndx} * sizeof names), names);
  read_at(names.sh_offset, text);
  return contains_text({text.data(), text.size()}, ".go.buildinfo");
}

bool has_mapped(int pid, std::string_view file) {
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    if (contains_text(line, file)) return true;
  }
  return false;
}

}  // namespace

bool has_open(int pid, std::uint64_t inode) {
  return std::ranges::any_of(numbers_in(fmt::format("/proc/{}/fd", pid)), [&](int descriptor) {
    struct stat file{};
    return stat(fmt::format("/proc/{}/fd/{}", pid, descriptor).c_str(), &file) == 0 &&
           (S_ISFIFO(file.st_mode) || S_ISREG(file.st_mode)) && file.st_ino == inode;
  });
}

ProcessTree::ProcessTree(int leader) : leader_(leader) {
  std::multimap<std::int64_t, Member> by_parent;
  for (const int pid : numbers_in("/proc")) {
    const Words status = status_of(pid);
    by_parent.emplace(status.integer(parent),
                      Member{pid, std::string(status[start_time]), status.integer(group) == leader});
  }
  // The leader's parent is its reaper, which has no other children than the orphans of this tree.
  std::vector<std::int64_t> parents = {status_of(leader).integer(parent)};
  if (status_of(static_cast<int>(parents.front())).integer(parent) != getpid()) return;
  for (std::size_t next = 0; next < parents.size(); ++next) {
    while (auto child = by_parent.extract(parents[next])) {
      parents.push_back(child.mapped().pid);
      members_.push_back(std::move(child.mapped()));
    }
  }
}

void ProcessTree::signal(int number) const {
  if (leader_ > 0) kill(-leader_, number);
  for (const Member& member : members_) {
    if (!member.in_group && status_of(member.pid)[start_time] == member.started) kill(member.pid, number);
  }
}

Duration ProcessTree::busy_time() const {
  Duration busy{};
  for (const Member& member : members_) {
    for (const int thread : numbers_in(fmt::format("/proc/{}/task", member.pid))) {
      const Words times(fmt::format("/proc/{}/task/{}/schedstat", member.pid, thread));
      busy += Duration(times.integer(0) + times.integer(1));
    }
  }
  return busy;
}

Duration ProcessTree::cpu_time() const {
  std::int64_t ticks = 0;
  for (const Member& member : members_) {
    const Words status = status_of(member.pid);
    for (std::size_t field = first_cpu_time; field <= last_cpu_time; ++field) ticks += status.integer(field);
  }
  return Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) * ticks;
}

bool ProcessTree::obeys_clock(std::uint64_t inode, std::string_view file) const {
  bool any = false;
  for (const Member& member : members_) {
    if (!has_open(member.pid, inode)) continue;
    if (!has_mapped(member.pid, file) || is_go(member.pid)) return false;
    any = true;
  }
  return any;
}

bool ProcessTree::has_go_program() const {
  return std::ranges::any_of(members_, [](const Member& member) { return is_go(member.pid); });
}

Duration ProcessTree::look(Time now) {
  const bool first = threads_.empty();
  std::map<int, Thread> seen;
  Duration longest{};
  for (const Member& member : members_) {
    for (const int id : numbers_in(fmt::format("/proc/{}/task", member.pid))) {
      const std::string folder = fmt::format("/proc/{}/task/{}/", member.pid, id);
      const Words times(folder + "schedstat");
      const Thread& before = threads_[id];
      Thread thread{.ran_ns = times.integer(0), .waited_ns = times.integer(1)};
      if (!first) thread.last_wait = Duration(thread.waited_ns - before.waited_ns);
      longest = std::max(longest, thread.last_wait + before.last_wait);
      // The kernel counts a wait only when it is over. Runnable, awaiting the disk, or stopped:
      if (contains(name_list("R", "D", "T"), Words(folder + "stat")[state])) {
        thread.stuck_since = thread.ran_ns == before.ran_ns ? std::min(before.stuck_since, now) : now;
        longest = std::max(longest, now - thread.stuck_since + before.last_wait);
      }
      seen.emplace(id, thread);
    }
  }
  threads_ = std::move(seen);
  return longest;
}

}  // namespace lockstep::inline os
