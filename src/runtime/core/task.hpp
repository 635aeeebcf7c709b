#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace lockstep::inline runtime {

namespace detail {

template <typename Value>
struct TaskResult {
  std::optional<Value> value;
  void return_value(Value result) { value.emplace(std::move(result)); }
  Value take() { return std::move(value).value(); }
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

// A coroutine that starts when it is awaited.
//
// GCC 12 destroys a braced aggregate twice if it is a temporary of a co_await expression: name it first.
// It also miscompiles `if (co_await ...)` in a coroutine without local variables: name the result.
template <typename Value = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::TaskResult<Value> {
    std::coroutine_handle<> awaiter;
    std::exception_ptr error;

    struct ResumeAwaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> ended) noexcept {
        return ended.promise().awaiter;
      }
    };

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeAwaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiter) noexcept {
    handle_.promise().awaiter = awaiter;
    return handle_;
  }
  Value await_resume() {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
    return handle_.promise().take();
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace lockstep::inline runtime
