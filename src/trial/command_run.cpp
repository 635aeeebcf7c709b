#include "trial/command_run.hpp"

#include <array>

#include <poll.h>
#include <sys/eventfd.h>

#include "os/line_pipes.hpp"

namespace lockstep::inline trial {
namespace {

// Takes what is there now. False at the end of the pipe.
bool read_output(const Descriptor& pipe, std::string& output) {
  std::array<char, 16384> block{};
  while (output.size() <= CommandRun::most_output) {
    const ssize_t size = uninterrupted([&] { return read(pipe.number(), block.data(), block.size()); });
    if (size <= 0) return size < 0;
    output.append(block.data(), static_cast<std::size_t>(size));
  }
  return true;
}

CommandRun::Ended run_to_end(const CommandRun::Order& order, const std::stop_token& stop) {
  using enum CommandRun::Ended::How;
  // This often it looks whether it is to stop, and trims a standard error that floods the disk.
  constexpr int interval_ms = 50;
  LinePipes pipes;
  // A file, unlike a pipe, need not be read.
  pipes.childs_input = Descriptor(order.input < 0 ? -1 : fcntl(order.input, F_DUPFD_CLOEXEC, 0)).raised();
  if (order.input >= 0 && !pipes.childs_input) throw no_more_connections(errno);
  const auto process = start_in_shell(order.command, order.folder, order.environment, &pipes);
  const auto deadline = std::chrono::steady_clock::now() + order.timeout;
  std::array<pollfd, 2> watched{
      {{.fd = pipes.from_child.number(), .events = POLLIN}, {.fd = process->descriptor(), .events = POLLIN}}};
  CommandRun::Ended ended;
  while (ended.how == by_itself && ended.status.empty()) {
    poll(watched.data(), watched.size(), interval_ms);
    // Before the last read, or output could be missed. What it leaves in the background is not waited for.
    ended.status = process->ending(Duration::zero()).value_or("");
    if (!read_output(pipes.from_child, ended.output)) watched[0].fd = -1;
    process->trim_log();
    if (ended.status.empty() && (stop.stop_requested() || std::chrono::steady_clock::now() >= deadline))
      ended.how = timed_out;
    if (ended.output.size() > CommandRun::most_output) ended.how = flooded;
  }
  ended.errors = process->end_of_log();
  return ended;
}

}  // namespace

CommandRun::CommandRun(Order order) : done_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!done_) throw no_more_connections(errno);
  std::packaged_task<Ended(const Order&, const std::stop_token&)> task(run_to_end);
  ended_ = task.get_future();
  thread_ = std::jthread([task = std::move(task), order = std::move(order),
                          done = done_.number()](const std::stop_token& stop) mutable {
    task(order, stop);
    eventfd_write(done, 1);
  });
}

bool CommandRun::done() const { return ended_.wait_for(Duration::zero()) == std::future_status::ready; }

}  // namespace lockstep::inline trial
