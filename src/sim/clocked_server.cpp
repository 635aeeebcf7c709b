#include "sim/clocked_server.hpp"

#include <atomic>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/mman.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "redis/descriptor.hpp"
#include "redis/socket.hpp"

namespace lockstep {
namespace {
using namespace std::chrono_literals;
using redis::Descriptor;
using std::chrono::microseconds;

constexpr microseconds first_reading = 1'700'000'000s;

// The word that the shim reads. It lives in a file with no name, so there is nothing to clean up.
class SharedClock {
 public:
  SharedClock() : file_(Descriptor(memfd_create("clock", MFD_CLOEXEC)).raised()) {
    void* memory = file_ && ftruncate(file_.number(), sizeof *word_) == 0
                       ? mmap(nullptr, sizeof *word_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
      throw EnvironmentError(
          fmt::format("cannot share a clock with the server: {}; use --mode live", redis::error_text()));
    word_ = new (memory) std::atomic<std::int64_t>(first_reading.count());
  }
  SharedClock(const SharedClock&) = delete;
  SharedClock& operator=(const SharedClock&) = delete;
  ~SharedClock() { munmap(word_, sizeof *word_); }

  void set(microseconds since_epoch) { word_->store(since_epoch.count(), std::memory_order_release); }
  [[nodiscard]] const Descriptor& file() const { return file_; }

 private:
  Descriptor file_;
  std::atomic<std::int64_t>* word_ = nullptr;
};

Descriptor open_shim() {
  const std::filesystem::path path = installation_root() / "lib" / "lockstep" / "clock_shim.so";
  Descriptor shim = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).raised();
  if (shim) return shim;
  throw EnvironmentError(
      fmt::format("cannot open {}: {}; keep lockstep's bin/ and lib/ side by side, or use --mode live",
                  path.string(), redis::error_text()));
}

// The shim goes by descriptor, because LD_PRELOAD cannot hold a path with a space or a colon.
redis::ServerOptions options_for(const std::string& program, const Descriptor& shim,
                                 const Descriptor& clock) {
  std::string preload = fmt::format("LD_PRELOAD=/proc/self/fd/{}", shim.number());
  if (const char* others = std::getenv("LD_PRELOAD"); others != nullptr)
    preload += fmt::format(":{}", others);
  return {.program = program,
          .environment = {preload, fmt::format("LOCKSTEP_CLOCK=/proc/self/fd/{}", clock.number())},
          .inherited_files = {shim.number(), clock.number()}};
}

// To the microsecond, which a server that interpolates between readings cannot match.
bool shows(redis::Socket& socket, microseconds expected) {
  const redis::Reply time = socket.call({"TIME"});
  return time.elements.size() == 2 && parse_integer(time.elements[0].text) == expected / 1s &&
         parse_integer(time.elements[1].text) == (expected % 1s).count();
}

// Leaves the clock at its first reading and, if it is obeyed, no key behind.
bool obeys(redis::Socket& socket, SharedClock& clock) {
  const auto has_key_after = [&](microseconds elapsed, bool expected) {
    clock.set(first_reading + elapsed);
    return shows(socket, first_reading + elapsed) &&
           (socket.call({"EXISTS", "clock"}).integer == 1) == expected;
  };
  socket.call({"SET", "clock", "", "PX", "100"});
  return has_key_after(99'999us, true) && has_key_after(101ms, false) && has_key_after(0ms, false);
}

void configure(redis::Socket& socket, const std::string& program) {
  const std::vector<redis::Command> commands{
      {"DEBUG", "SET-ACTIVE-EXPIRE", "0"},
      // The soft limit counts seconds on the wall clock, so a jump could drop a subscriber.
      {"CONFIG", "SET", "client-output-buffer-limit", "pubsub 32mb 0 0"},
  };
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
  explicit State(const std::string& program) : server(options_for(program, open_shim(), clock.file())) {}

  SharedClock clock;
  redis::Server server;
};

ClockedServer::ClockedServer(const std::string& program) : state_(std::make_unique<State>(program)) {
  try {
    redis::Socket socket(server().socket_path());
    configure(socket, program);
    if (obeys(socket, state_->clock)) return;
  } catch (const redis::Disconnected&) {
    server().check_alive();
    throw;
  }
  throw EnvironmentError(fmt::format(
      "the server \"{}\" ({}) does not follow the virtual clock. That takes a dynamically linked server, and "
      "a wrapper script must keep LD_PRELOAD and open files. Pass another with --server, or use --mode live.",
      printable(program), server().info().text()));
}

ClockedServer::~ClockedServer() = default;

void ClockedServer::set_clock(microseconds since_epoch) { state_->clock.set(since_epoch); }

const redis::Server& ClockedServer::server() const { return state_->server; }

}  // namespace lockstep
