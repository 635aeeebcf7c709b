#include "runtime/sim/clocked_server.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/mman.h>

#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "redis/managed/info.hpp"
#include "redis/transport/socket.hpp"
#include "runtime/sim/shim/shared_clock.h"

namespace lockstep::sim {
namespace {
using namespace std::chrono_literals;
using std::chrono::microseconds;

constexpr microseconds first_reading = 1'700'000'000s;

// It lives in a file with no name, so there is nothing to clean up.
class SharedClock : boost::noncopyable {
 public:
  SharedClock() : file_(Descriptor(memfd_create("clock", MFD_CLOEXEC)).raised()) {
    void* memory = file_ && ftruncate(file_.number(), sizeof *words_) == 0
                       ? mmap(nullptr, sizeof *words_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
      throw EnvironmentError(
          fmt::format("cannot share a clock with the server: {}; use --mode live", error_text()));
    words_ = new (memory) SharedClockWords{.now = first_reading.count()};
  }
  ~SharedClock() { munmap(words_, sizeof *words_); }

  void set(microseconds since_epoch) {
    if (since_epoch == now()) return;
    std::atomic_ref(words_->now).store(since_epoch.count(), std::memory_order_release);
    std::atomic_ref(words_->steps).store(words_->steps + 1, std::memory_order_release);
  }
  [[nodiscard]] microseconds now() const { return microseconds(words_->now); }
  [[nodiscard]] microseconds next_expiry() const {
    return microseconds(std::atomic_ref(words_->next_expiry).load(std::memory_order_acquire));
  }
  [[nodiscard]] const Descriptor& file() const { return file_; }

 private:
  Descriptor file_;
  SharedClockWords* words_ = nullptr;
};

Descriptor open_shim() {
  const std::filesystem::path path = helper_path("clock_shim.so");
  Descriptor shim = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).raised();
  if (shim) return shim;
  throw EnvironmentError(
      fmt::format("cannot open {}: {}; keep lockstep's bin/ and lib/ side by side, or use --mode live",
                  path.string(), error_text()));
}

// The shim goes by descriptor, because LD_PRELOAD cannot hold a path with a space or a colon.
redis::ServerOptions options_for(const std::string& program, const Descriptor& shim,
                                 const Descriptor& clock) {
  const std::string library = fmt::format("/proc/self/fd/{}", shim.number());
  std::string preload = "LD_PRELOAD=" + library;
  if (const char* others = std::getenv("LD_PRELOAD"); others != nullptr)
    preload += fmt::format(":{}", others);
  return {.program = program,
          .arguments = {"--loadmodule", library},
          .environment = {preload, fmt::format("LOCKSTEP_CLOCK=/proc/self/fd/{}", clock.number())},
          .inherited_files = {shim.number(), clock.number()}};
}

constexpr const char* clock_advice =
    "That takes a dynamically linked server that can load modules, and a wrapper script must keep "
    "LD_PRELOAD, its arguments and open files. Pass another with --server, or use --mode live.";

redis::Server start_server(const std::string& program, const Descriptor& clock) {
  const Descriptor shim = open_shim();
  try {
    return redis::Server(options_for(program, shim, clock));
  } catch (const EnvironmentError& error) {
    // Its log is part of the message.
    if (!contains_text(error.what(), "Can't load module")) throw;
    throw EnvironmentError(
        fmt::format("{}\nIt could not load the virtual clock. {}", error.what(), clock_advice));
  }
}

[[noreturn]] void refuse_server(const std::string& program, const redis::Server& server) {
  throw EnvironmentError(fmt::format("the server \"{}\" ({}) does not follow the virtual clock. {}",
                                     printable(program), server.info().text(), clock_advice));
}

// To the microsecond, which a server that interpolates between readings cannot match.
bool shows(const redis::Reply& time, microseconds expected) {
  return time.elements.size() == 2 && parse_integer(time.elements[0].text) == expected / 1s &&
         parse_integer(time.elements[1].text) == (expected % 1s).count();
}

// A server that reads the clock only now and then is right just after a reading, as it always would be on a
// slow machine if it got one command at a time.
bool follows_steps(redis::Socket& socket, SharedClock& clock) {
  constexpr int steps = 4;
  const std::vector<redis::Command> burst(32, {"TIME"});
  for (int step = steps - 1; step >= 0; --step) {
    clock.set(first_reading + microseconds(step));
    socket.send_all(burst);
    if (!std::ranges::all_of(burst, [&](const auto&) { return shows(socket.read(), clock.now()); }))
      return false;
  }
  return true;
}

// If so, it leaves no key behind.
bool expires_on_time(redis::Socket& socket, SharedClock& clock) {
  const auto keys_after = [&](microseconds elapsed) {
    clock.set(first_reading + elapsed);
    socket.call({"LOCKSTEP.EXPIRE"});
    return socket.call({"DBSIZE"}).integer;
  };
  socket.call({"SET", "clock", "", "PX", "100"});
  return keys_after(100'999us) == 1 && keys_after(101'001us) == 0;
}

void configure(redis::Socket& socket, const std::string& program) {
  std::vector<redis::Command> commands{
      {"DEBUG", "SET-ACTIVE-EXPIRE", "0"},
      // The soft limit counts seconds on the wall clock, so a jump could drop a subscriber.
      {"CONFIG", "SET", "client-output-buffer-limit", "pubsub 32mb 0 0"},
  };
  // The shim makes the processor's clock gain a millisecond at each step, and the server's timer with it.
  const redis::Reply info = socket.call({"INFO", "server"});
  const std::string_view monotonic = redis::info_field(info.text, "monotonic_clock");
  if (!monotonic.empty() && !monotonic.starts_with("POSIX")) commands.push_back({"CONFIG", "SET", "hz", "1"});
  for (const redis::Command& command : commands) {
    const redis::Reply reply = socket.call(command);
    if (!reply.is_error()) continue;
    throw EnvironmentError(
        fmt::format("the server \"{}\" refused {}: {}. Pass another with --server, or use --mode live.",
                    printable(program), joined(command, " "), show(reply)));
  }
}

}  // namespace

struct ClockedServer::State {
  explicit State(const std::string& its_program)
      : program(its_program), server(start_server(program, clock.file())) {}

  std::string program;
  SharedClock clock;
  redis::Server server;
};

ClockedServer::ClockedServer(const std::string& program) : state_(std::make_unique<State>(program)) {
  try {
    redis::Socket socket(server().socket_path());
    configure(socket, program);
    if (follows_steps(socket, state_->clock) && expires_on_time(socket, state_->clock)) return;
  } catch (const redis::Disconnected&) {
    server().check_alive();
    throw;
  }
  refuse_server(program, server());
}

ClockedServer::~ClockedServer() = default;

void ClockedServer::set_clock(microseconds since_epoch) { state_->clock.set(since_epoch); }

std::optional<microseconds> ClockedServer::next_expiry() const {
  const microseconds time = state_->clock.next_expiry();
  return time == microseconds::zero() ? std::nullopt : std::optional(time);
}

void ClockedServer::verify_time(const redis::Reply& time) const {
  if (!shows(time, state_->clock.now())) refuse_server(state_->program, server());
}

const redis::Server& ClockedServer::server() const { return state_->server; }

}  // namespace lockstep::sim
