#include "python/native/runtime.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ktune/error.hpp>
#include <ktune/log.hpp>
#include <ktune/stop.hpp>
#include <string>
#include <thread>
#include <vector>

#include "python/native/results.hpp"

namespace ktune::python {
namespace {

using namespace std::chrono_literals;

/// What `logging` calls each LogLevel.
constexpr std::array<int, 5> python_levels{0, 40, 30, 20, 10};

struct Message {
  LogLevel level;
  std::string text;
  Message* earlier;
};
/// The newest that Python has not had. A list with no lock is safe in a forked child too.
std::atomic<Message*> undelivered{nullptr};
nb::handle logger;

std::atomic<int> errands_running{0};
std::stop_source interpreter_exit;

void keep_message(LogLevel level, std::string_view text) {
  auto* message = new Message{level, std::string(text), undelivered.load()};
  while (!undelivered.compare_exchange_weak(message->earlier, message)) continue;
}

/// An exiting interpreter ends a daemon thread by unwinding it from whatever Python code it is in.
/// Where the binding called that code, this aborts the process, so the thread waits for the end.
void spare_unwound_threads() {
  static const std::thread::id exiting = std::this_thread::get_id();
  static const std::terminate_handler usual = std::set_terminate([] {
    while (Py_IsInitialized() == 0 && std::this_thread::get_id() != exiting) pause();
    usual();
  });
}

/// Daemon threads may still have errands, which must not run on into the library's teardown.
void prepare_to_exit() {
  spare_unwound_threads();
  std::exchange(interpreter_exit, {}).request_stop();
  run_released([] {
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    while (errands_running > 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(10ms);
  });
}

void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // An exiting interpreter ends a daemon thread by unwinding it, which would abort the process.
    for (;;) pause();
  }
}

template <class... Details>
void raise_as(const char* name, const std::exception& error, const Details&... details) {
  const nb::object type = from_package("errors", name);
  PyErr_SetObject(type.ptr(), type(to_python(error.what()), to_python(details)...).ptr());
}

void translate_current_exception() {
  try {
    throw;
  } catch (const CompileError& error) {
    raise_as("CompileError", error, error.log());
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const DeviceError& error) {
    raise_as("DeviceError", error);
  } catch (const TuningError& error) {
    raise_as("TuningError", error);
  } catch (const CacheError& error) {
    raise_as("CacheError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  } catch (const Stopped&) {
    // Any other cause of a stop is raised in its place. This ends a thread in silence.
    PyErr_SetNone(PyExc_SystemExit);
  }
}

}  // namespace

nb::object from_package(const char* module, const char* name) {
  return nb::module_::import_((std::string("ktune.") + module).c_str()).attr(name);
}

void set_python_error() noexcept {
  try {
    translate_current_exception();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void start_runtime() {
  logger = nb::module_::import_("logging").attr("getLogger")("ktune").release();
  if (std::getenv("KTUNE_LOG") == nullptr) log_to_console(LogLevel::off);
  follow_log_level();
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(prepare_to_exit));
  nb::register_exception_translator([](const std::exception_ptr& error, void*) {
    try {
      std::rethrow_exception(error);
    } catch (...) {
      translate_current_exception();
    }
  });
}

void follow_log_level() {
  static LogLevel current = LogLevel::off;
  const int least = nb::cast<int>(logger.attr("getEffectiveLevel")());
  const auto wanted = static_cast<LogLevel>(std::count_if(
      python_levels.begin() + 1, python_levels.end(), [&](int level) { return level >= least; }));
  if (std::exchange(current, wanted) != wanted) log_to_callback(keep_message, wanted);
}

void deliver_logs() {
  if (undelivered.load(std::memory_order_relaxed) == nullptr) return;
  std::vector<std::unique_ptr<Message>> messages;
  for (Message* each = undelivered.exchange(nullptr); each != nullptr; each = each->earlier)
    messages.emplace_back(each);
  for (; !messages.empty(); messages.pop_back()) {
    const Message& message = *messages.back();
    logger.attr("log")(python_levels.at(static_cast<std::size_t>(message.level)),
                       to_python(message.text));
  }
}

Released::~Released() { take_gil(state_); }

Regained::Regained() { take_gil(PyGILState_GetThisThreadState()); }

void Errand::run(const std::function<void()>& work) {
  follow_log_level();
  const std::stop_callback at_exit(interpreter_exit.get_token(), [&] { stop_.request_stop(); });
  std::exception_ptr failure;
  const std::jthread thread([&] {
    ++errands_running;
    try {
      const StopScope scope(stop_.get_token());
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    done_ = true;
    changed_.notify_all();
    --errands_running;
  });

  std::exception_ptr raised;
  for (bool done = false; !done;) {
    const std::function<void()>* request = nullptr;
    {
      const Released released;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, 50ms, [&] { return done_ || request_ != nullptr; });
      done = done_;
      request = request_;
    }
    try {
      if (!raised && PyErr_CheckSignals() != 0) throw nb::python_error();
      deliver_logs();
      if (!raised && request != nullptr) (*request)();
    } catch (const std::exception&) {
      if (!raised) raised = std::current_exception();
      stop_.request_stop();
    }
    if (request == nullptr) continue;
    const std::scoped_lock lock(mutex_);
    request_ = nullptr;
    changed_.notify_all();
  }
  if (raised || failure) std::rethrow_exception(raised ? raised : failure);
}

void Errand::ask(const std::function<void()>& callback) {
  const std::scoped_lock turn(asking_);
  std::unique_lock lock(mutex_);
  request_ = &callback;
  changed_.notify_all();
  changed_.wait(lock, [&] { return request_ == nullptr; });
  check();
}

void Errand::check() const {
  if (stop_.stop_requested()) throw Stopped();
}

}  // namespace ktune::python
