#include "runtime/scheduler/scheduled_process.hpp"

#include <array>
#include <csignal>

#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/text.hpp"
#include "os/cpu.hpp"
#include "os/interrupt.hpp"
#include "os/process_tree.hpp"

namespace lockstep::scheduler {
namespace {

using namespace std::chrono_literals;

// Waits are counted in naps, not by the clock, so that a stall of the machine does not count.
constexpr Duration nap = std::chrono::milliseconds(ControlSocket::nap_ms);
constexpr Duration longest_block = 3s;
constexpr Duration least_work = 20ms;  // a loop over short waits uses less
constexpr Duration longest_step = 5s;  // of the processor's time
constexpr Duration longest_starting_step = 20s;

std::vector<std::string> environment_for(const ScheduledProcess::Launch& launch, const std::string& socket,
                                         std::uint64_t input) {
  // Forks would share the JVM's file of counters, and Netty names its channels by the machine's MAC address.
  const char* own_options = std::getenv("JAVA_TOOL_OPTIONS");
  std::vector<std::string> variables = {
      preloading("scheduler.so"),
      fmt::format(SCHEDULER_VARIABLE "={} {:020} {} {}", socket, input, launch.identity,
                  launch.start.count()),
      fmt::format(SCHEDULER_SEED_VARIABLE "={}", launch.seed),
      fmt::format("JAVA_TOOL_OPTIONS=-XX:+PerfDisableSharedMem -Dio.netty.machineId=02:00:00:00:00:01 {}",
                  own_options == nullptr ? "" : own_options)};
  if (!launch.service_folder.empty())
    variables.push_back(SCHEDULER_SERVICE_VARIABLE "=" +
                        std::filesystem::weakly_canonical(launch.service_folder).string());
  // Ours come last, and so prevail.
  variables.insert(variables.begin(), launch.environment.begin(), launch.environment.end());
  return variables;
}

Duration processor_time(int pid) {
  clockid_t clock{};
  return pid > 0 && clock_getcpuclockid(pid, &clock) == 0 ? cpu_time(clock) : Duration();
}

// A step costs half as much if both sides share a processor.
void move_beside_this_thread(int pid) {
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) == 0) sched_setaffinity(pid, sizeof own, &own);
}

[[noreturn]] void refuse_unattached(const ProcessTree& tree) {
  throw Unschedulable(tree.has_go_program() ? "is a stock Go program; for virtual time, build it with: go "
                                              "build -overlay \"$(lockstep go-overlay)\""
                                            : "reads its input without lockstep's scheduler, as a static "
                                              "program does, one that reads through C's "
                                              "stdio, or one behind a launcher that drops LD_PRELOAD");
}

}  // namespace

// Delegating makes the destructor run if the body throws.
ScheduledProcess::ScheduledProcess(const Launch& launch) : ScheduledProcess() {
  const ControlListener listener;
  const bool service = !launch.service_folder.empty();
  // JSON may begin with a space. A process that takes it without attaching has no scheduler.
  pipes.send(" ");
  guarded_ = start_in_shell(launch.command, launch.folder,
                            environment_for(launch, listener.name(), inode_of(pipes.to_child)),
                            service ? nullptr : &pipes);
  log_ = guarded_->open_log();
  await_attaching(listener, service);
  if (ending_) return;
  await_idle(true);
  if (!ending_ && !service && !has_open(pid_, inode_of(pipes.from_child)))
    throw Unschedulable("reads its input in one process and answers from another");
}

void ScheduledProcess::await_attaching(const ControlListener& listener, bool service) {
  Duration worked{};
  for (Duration idle{}; !ending_; idle += nap) {
    stop_if_interrupted();
    // Both before the look at the listener, since it attaches before it reads.
    int unread = 0;
    ioctl(pipes.to_child.number(), FIONREAD, &unread);
    ending_ = guarded_->ending(0s);
    if (auto attached = listener.accept(unread == 0 || ending_ ? 0 : ControlSocket::nap_ms)) {
      std::tie(control_, pid_) = std::move(*attached);
      ending_.reset();
      return;
    }
    const ProcessTree tree(guarded_->pid());
    if (unread == 0 && !ending_) refuse_unattached(tree);
    if (const Duration busy = tree.busy_time(); std::chrono::abs(busy - worked) > least_work) {
      worked = busy;
      idle = {};
    }
    if (idle > longest_block || worked > 3 * longest_starting_step)
      throw Unschedulable(
          service ? "does not come to listen under lockstep's scheduler, as Go and static programs never do"
                  : "does not read its input");
  }
}

std::unique_ptr<ScheduledProcess> ScheduledProcess::fork_of(const ScheduledProcess& snapshot) {
  std::unique_ptr<ScheduledProcess> fork(new ScheduledProcess());
  LinePipes& pipes = fork->pipes;
  fork->log_ = Descriptor(memfd_create("log", MFD_CLOEXEC));
  if (!fork->log_) refuse_another_adapter();
  Descriptor far_end;
  fork->control_ = ControlSocket::paired_with(far_end);
  snapshot.control_.send({.kind = SCHEDULER_FORK,
                          .time = static_cast<std::int64_t>(inode_of(snapshot.pipes.from_child)),
                          .value = inode_of(snapshot.log_)},
                         std::array{far_end.number(), pipes.childs_input.number(),
                                    pipes.childs_output.number(), fork->log_.number()});
  for (Descriptor* handed : {&far_end, &pipes.childs_input, &pipes.childs_output}) *handed = Descriptor();
  fork->await_idle(true);
  if (fork->ending_) {
    throw EnvironmentError(
        fmt::format("cannot fork an adapter's snapshot{}{}; use fewer --jobs, or --mode live",
                    fork->end_of_log().empty() ? "" : ": ", joined(fork->end_of_log(), "; ")));
  }
  return fork;
}

ScheduledProcess::~ScheduledProcess() { kill(); }

void ScheduledProcess::kill() {
  // Only one that is still in a step is sure to be there under its pid.
  if (std::exchange(in_step_, false) && pid_ > 0) ::kill(pid_, SIGKILL);
  control_.hang_up();
  if (guarded_) guarded_->dismiss();
}

void ScheduledProcess::await_end() const {
  pollfd ended{.fd = handle_.number(), .events = POLLIN};
  if (handle_)
    uninterrupted([&] { return poll(&ended, 1, static_cast<int>(whole_ms(longest_starting_step))); });
}

Descriptor ScheduledProcess::connect() const {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw no_more_connections(errno);
  Descriptor own(ends[0]);
  const Descriptor theirs(ends[1]);
  // It may have closed some again.
  const bool taken =
      std::ranges::any_of(listeners_, [&](const Descriptor& each) { return send_descriptor(each, theirs); });
  return taken ? std::move(own) : Descriptor();
}

void ScheduledProcess::run(const Step& step) {
  control_.send(
      {.kind = SCHEDULER_RUN, .time = step.now.count(), .skew = step.skew.count(), .value = step.seed});
  await_idle(step.starting);
}

void ScheduledProcess::await_idle(bool starting) {
  std::optional<Duration> first_reading;
  Duration worked{};
  Duration blocked{};
  for (in_step_ = true; in_step_;) {
    if (auto received = control_.receive()) {
      in_step_ = take(std::move(*received));
      continue;
    }
    stop_if_overdue();
    if (guarded_) guarded_->trim_log();
    // A fork that has yet to tell its pid has run none of the program's code.
    const Duration used = processor_time(pid_);
    blocked = used - worked > least_work ? Duration() : blocked + nap;
    if (blocked == Duration()) worked = used;
    first_reading = first_reading.value_or(used);
    // A step that writes over 64 KiB of lines ends here too: it fills the pipe, which is read between steps.
    if (blocked > (pid_ > 0 ? longest_block : longest_starting_step))
      throw Unschedulable("blocks in a call that lockstep's scheduler does not intercept");
    if (const Duration most = starting ? longest_starting_step : longest_step; used - *first_reading > most)
      throw Unschedulable(fmt::format("spins: it has run for {} without waiting", show_duration(most)));
  }
}

// False if that ends its step.
bool ScheduledProcess::take(ControlSocket::Received received) {
  const SchedulerMessage& message = received.message;
  const std::string text = printable({&message.text[0], strnlen(&message.text[0], sizeof message.text)});
  switch (message.kind) {
    case SCHEDULER_ATTACHED:
      if (message.number != SCHEDULER_VERSION)
        throw Unschedulable("was built for another lockstep; build it again");
      can_fork_ = message.value == 1;
      runtime_ = text;
      if (!guarded_) move_beside_this_thread(pid_ = static_cast<int>(message.time));
      handle_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
      return true;
    case SCHEDULER_CONNECTED:
      if (message.number != SCHEDULER_SERVICE) {
        opened_.push_back({message.number, message.value, std::move(received.attachment)});
      } else if (message.value == 0) {
        listeners_.push_back(std::move(received.attachment));
      }
      return true;
    case SCHEDULER_UNSUPPORTED:
      throw Unschedulable(text);
    case SCHEDULER_EXITING:
      status_ = message.number;
      return true;
    case SCHEDULER_IDLE:
      next_timer_ = std::min<WallTime>(WallTime(message.time), never);
      return false;
    default:
      if (status_) ending_ = fmt::format("exited with status {}", *status_);
      if (!ending_ && guarded_) ending_ = guarded_->ending(longest_block);
      ending_ = ending_.value_or("was killed by a signal");
      return false;
  }
}

std::string ScheduledProcess::runtime() const {
  if (!runtime_.empty()) return runtime_;
  std::error_code gone;
  const std::filesystem::path program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid_), gone);
  std::string name = printable(program.filename().string());
  if (name != "node" && name != "java" && !name.starts_with("python")) return name;
  const GuardedProcess asked({.folder = GuardedProcess::choose_folder(),
                              .command = {program, "--version"},
                              .environment = {"JAVA_TOOL_OPTIONS="}});
  if (!asked.ending(longest_starting_step)) return name;
  for (const std::string& line : asked.end_of_log()) {
    if (!line.starts_with("Picked up"))
      return line.starts_with('v') ? fmt::format("{} {}", name, line) : line;
  }
  return name;
}

}  // namespace lockstep::scheduler
