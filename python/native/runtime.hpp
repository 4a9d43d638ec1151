#pragma once

// Calling ktune from Python. No thread of ktune's ever takes the GIL: what it has for Python is
// handed to a thread that Python started, so ktune's locks and the GIL cannot deadlock.

#include <nanobind/nanobind.h>

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace ktune::python {

namespace nb = nanobind;

/// An attribute of one of the package's modules: `from_package("results", "Trial")`.
nb::object from_package(const char* module, const char* name);

/// Makes the exception that is being handled Python's current error.
void set_python_error() noexcept;

/// Sends ktune's messages to `logging`, and arranges for a clean exit.
void start_runtime();
/// Asks ktune for as much as the logger now wants.
void follow_log_level();
void deliver_logs();

/// Lets go of the GIL while it lives.
class Released {
 public:
  Released() : state_(PyEval_SaveThread()) {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released();

 private:
  PyThreadState* state_;
};

/// Takes the GIL back while it lives, on a thread that has a Released further up its stack.
class Regained {
 public:
  Regained();
  Regained(const Regained&) = delete;
  Regained& operator=(const Regained&) = delete;
  ~Regained() { PyEval_SaveThread(); }
};

/// Runs `body` without the GIL, and then logs what ktune said meanwhile.
template <class Body>
void run_released(const Body& body) {
  std::exception_ptr failure;
  try {
    const Released released;
    body();
  } catch (...) {
    failure = std::current_exception();
  }
  deliver_logs();
  if (failure) std::rethrow_exception(failure);
}

/// The same, with its result, for all but launches.
template <class Body>
auto without_gil(const Body& body) {
  follow_log_level();
  if constexpr (std::is_void_v<decltype(body())>) {
    run_released(body);
  } else {
    std::optional<decltype(body())> result;
    run_released([&] { result.emplace(body()); });
    return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): or it has thrown.
  }
}

/// A handle that a Python object owns. Its end may wait for a device or a worker, so that is
/// without the GIL.
template <class T>
class Owned {
 public:
  explicit Owned(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Owned(Owned&&) noexcept = default;
  ~Owned() {
    if (!value_) return;
    const Released released;
    value_.reset();
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

 private:
  std::unique_ptr<T> value_;
};

/// Long work. It runs on a thread of its own while the caller's sees to signals, logs and
/// callbacks. An exception from any of those stops the work, and is raised once it has ended.
class Errand {
 public:
  void run(const std::function<void()>& work);
  /// For ktune's threads: has the caller's thread run `callback` with the GIL, and waits.
  void ask(const std::function<void()>& callback);
  /// For ktune's threads: throws if the work is to stop.
  void check() const;

 private:
  std::stop_source stop_;
  std::mutex asking_;
  std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable changed_;
  const std::function<void()>* request_ = nullptr;
  bool done_ = false;
};

}  // namespace ktune::python
