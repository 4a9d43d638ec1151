#include "cli/crash.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "cli/output.hpp"

namespace ktune::cli {
namespace {

// Made beforehand, since a signal handler may only write and exit.
std::string crash_error;
std::string crash_output;

void report_crash(int /*signal*/) {
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();  // Several threads fault at once.
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, crash_error.data(), crash_error.size());
  written = write(STDOUT_FILENO, crash_output.data(), crash_output.size());
  _exit(failed);
}

}  // namespace

void explain_crashes(const std::string& message, bool as_json) {
  crash_error = "ktune: error: " + message + '\n';
  crash_output = as_json ? cli::as_json(Failure{message}) : "";
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(fault, report_crash);
}

}  // namespace ktune::cli
