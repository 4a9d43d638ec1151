#include "base/system/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>

namespace ktune::plugin {
namespace {

/// posix_spawn does not write to the strings.
std::vector<char*> null_terminated(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

int spawn(const Command& command, pid_t& child) {
  const std::vector<char*> arguments = null_terminated(command.arguments);
  const std::vector<char*> environment = null_terminated(command.environment);

  constexpr int appending = O_WRONLY | O_CREAT | O_APPEND;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  // This comes first, since it may have the number of a standard stream that was closed.
  if (command.descriptor >= 0)
    posix_spawn_file_actions_adddup2(&files, command.descriptor, command.descriptor_as);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, command.output.c_str(), appending, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, command.errors.c_str(), appending, 0600);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (command.is_detached) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }

  const int error = posix_spawn(&child, command.arguments.front().c_str(), &files, &attributes,
                                arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace ktune::plugin
