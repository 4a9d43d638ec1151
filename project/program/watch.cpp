#include "project/program/watch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <map>

#include "base/system/spawn.hpp"
#include "base/text.hpp"
#include "core/runtime/device/backend.hpp"

namespace ktune::detail {
namespace {

void receive_interception(void* user, const ktune_interception* how) {
  auto& all = *static_cast<Interception*>(user);
  for (const char* const* each = how->variables; *each != nullptr; ++each)
    all.variables.emplace_back(*each);
  for (const char* const* each = how->code_options; *each != nullptr; ++each)
    all.code_options.emplace_back(*each);
  if (how->likely_option != nullptr) all.likely_option = how->likely_option;
}

std::atomic<pid_t> watched_program{0};

/// A terminal sends the other two to the program by itself.
void pass_on_signal(int number) {
  if (watched_program > 0 && number != SIGINT && number != SIGQUIT) kill(watched_program, number);
}

class SignalsPassedOn {
 public:
  SignalsPassedOn() {
    struct sigaction passing{};
    passing.sa_handler = pass_on_signal;
    for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
      sigaction(number, nullptr, &before_[number]);
      if (before_[number].sa_handler != SIG_IGN) sigaction(number, &passing, nullptr);
    }
  }
  SignalsPassedOn(const SignalsPassedOn&) = delete;
  SignalsPassedOn& operator=(const SignalsPassedOn&) = delete;
  ~SignalsPassedOn() {
    watched_program = 0;
    for (const auto& [number, action] : before_) sigaction(number, &action, nullptr);
  }

 private:
  std::map<int, struct sigaction> before_;
};

int wait_for_exit(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

Interception find_interception() {
  Interception all;
  std::string obstacle = "this ktune has no plugin that can, as that for CUDA does";
  for (const Backend* backend : backends()) {
    try {
      if (const auto describe = backend->table().describe_interception)
        check(describe(&all, receive_interception));
    } catch (const Error& error) {
      obstacle = error.what();
    }
  }
  if (all.variables.empty()) throw Error("a program's launches cannot be watched: " + obstacle);
  return all;
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::error_code told_below;
  fs::create_directories(parent, told_below);
  std::string name = parent / ".ktune-XXXXXX";
  std::array<int, 2> ends{};
  if (mkdtemp(name.data()) == nullptr || pipe2(ends.data(), O_CLOEXEC) != 0)
    throw InputError(fmt::format("cannot write to {}: {}. KTUNE_CAPTURE_DIR says where captures go",
                                 parent.string(), system_reason()));
  path_ = name;
  const Descriptor far_end(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  plugin::spawn(
      {.arguments = {"/bin/sh", "-c", R"(read -r line <&9; command -p rm -rf -- "$0")", name},
       .descriptor = far_end.get(),
       .descriptor_as = 9,
       .is_detached = true},
      remover_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (remover_ > 0 && kill(remover_, SIGKILL) == 0) wait_for_exit(remover_);
}

int run_program(const std::vector<std::string>& command, const std::vector<std::string>& variables,
                bool output_to_error) {
  const auto pointers_to = [](const std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size());
    for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
    return pointers;
  };
  std::vector<char*> arguments = pointers_to(command);
  std::vector<char*> settings = pointers_to(variables);
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view name(*each, std::string_view(*each).find('=') + 1);
    if (std::ranges::none_of(variables,
                             [&](const std::string& own) { return own.starts_with(name); }))
      settings.push_back(*each);
  }
  arguments.push_back(nullptr);
  settings.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (output_to_error) posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  // The command ignores this signal for its own sake.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  const SignalsPassedOn passing;
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &files, &attributes, arguments.data(),
                                 settings.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    const bool is_here =
        error == ENOENT && !contains(command.front(), '/') && exists(command.front());
    throw InputError(
        fmt::format("cannot run {}: {}{}", command.front(), std::generic_category().message(error),
                    is_here ? fmt::format(" (did you mean \"./{}\"?)", command.front()) : ""));
  }
  watched_program = child;
  return wait_for_exit(child);
}

}  // namespace ktune::detail
