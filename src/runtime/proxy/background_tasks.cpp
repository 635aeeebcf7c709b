#include "runtime/proxy/background_tasks.hpp"

namespace lockstep::proxy {
namespace {

Task<> rethrow(std::exception_ptr error) {
  std::rethrow_exception(std::move(error));
  co_return;
}

}  // namespace

BackgroundTasks::BackgroundTasks(World& its_world)
    : world(its_world), owner_(world, chooser_, rules_, Duration(), {}) {}

void BackgroundTasks::spawn(Task<> task) { owner_.spawn(guard(std::move(task), false)); }

void BackgroundTasks::run(Task<> task) {
  owner_.spawn(guard(std::move(task), true));
  world.run(done_);
  done_ = false;
  if (error_) std::rethrow_exception(error_);
}

Task<> BackgroundTasks::guard(Task<> task, bool ends_run) {
  try {
    co_await task;
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  done_ = done_ || ends_run || error_;
  if (error_ && context != nullptr) context->spawn(rethrow(error_));
}

}  // namespace lockstep::proxy
