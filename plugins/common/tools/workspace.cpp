#include "plugins/common/tools/workspace.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>

#include "base/system/spawn.hpp"
#include "plugins/common/descriptor.hpp"
#include "plugins/common/failure.hpp"

namespace ktune::plugin {
namespace {

[[noreturn]] void fail(int code, const std::string& what, int error) {
  throw Failure(code, what + ": " + std::strerror(error));
}

Strings environment_for(const Compiler& compiler) {
  Strings variables = {"PATH=" + compiler.search_path, "LC_ALL=C", "TMPDIR=.", "CCACHE_DISABLE=1",
                       // These keep the date and the folder out of the binary.
                       "SOURCE_DATE_EPOCH=0", "PWD=/proc/self/cwd"};
  // A compiler from an environment module may not start without it.
  if (const char* libraries = std::getenv("LD_LIBRARY_PATH")) {
    variables.push_back(std::string("LD_LIBRARY_PATH=") + libraries);
  }
  return variables;
}

}  // namespace

Workspace::Workspace(Compiler compiler) : compiler_(std::move(compiler)) {
  // An ignored SIGCHLD is inherited, and would discard the compiler's exit status.
  struct sigaction action{};
  sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
  std::filesystem::create_directory(folder);
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

std::string Workspace::path(std::string_view name) { return std::string(folder).append(name); }

void Workspace::write(std::string_view name, std::string_view text) const {
  const std::filesystem::path file = path(name);
  std::filesystem::create_directories(file.parent_path());
  const Descriptor out(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!out.write_all(text)) {
    const int error = errno;
    fail(KTUNE_ERROR_INTERNAL, "cannot write " + absolute(file).string(), error);
  }
}

std::string Workspace::read(std::string_view name) const {
  return Descriptor(open(path(name).c_str(), O_RDONLY | O_CLOEXEC)).read_all();
}

Outcome Workspace::run(const Strings& arguments) const {
  // A file, as a pipe would be held open by any server that a wrapper starts.
  write("log", "");
  const Command command{.arguments = Strings{compiler_.program} + arguments,
                        .environment = environment_for(compiler_),
                        .output = path("log"),
                        .errors = path("log")};
  pid_t child = 0;
  if (const int error = spawn(command, child); error != 0)
    fail(KTUNE_ERROR_UNAVAILABLE, "cannot start " + compiler_.program, error);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (const int error = errno; error != EINTR) {
      fail(KTUNE_ERROR_INTERNAL, "cannot wait for " + compiler_.program, error);
    }
  }

  Outcome outcome{status == 0, read("log")};
  if (WIFSIGNALED(status)) {
    throw Failure(KTUNE_ERROR_INTERNAL, outcome.output + compiler_.program + " died of signal " +
                                            std::to_string(WTERMSIG(status)));
  }
  if (!outcome.succeeded && outcome.output.empty()) {
    outcome.output = compiler_.program + " exited with status " +
                     std::to_string(WEXITSTATUS(status)) + " and said nothing\n";
  }
  return outcome;
}

Environment Workspace::ask_preprocessor(const Strings& arguments) const {
  const Outcome outcome = run(arguments);
  if (!outcome.succeeded) throw Failure(KTUNE_ERROR_COMPILE, outcome.output);
  Environment environment{KTUNE_ENVIRONMENT_ALL_MACROS, read("macros")};
  bool in_list = false;
  for (const std::string& line : split(outcome.output, "\n")) {
    std::error_code absent;
    if (in_list && line.starts_with(" /")) {
      const auto found = std::filesystem::canonical(line.substr(1), absent);
      if (!absent) environment.include_folders.push_back(found);
    }
    in_list = line.ends_with("search starts here:") || (in_list && line.starts_with(' '));
  }
  return environment;
}

bool Workspace::compiler_is_clang() const {
  static std::map<std::string, bool> answers;
  const std::string identity = compiler_.identity();
  if (!answers.contains(identity)) {
    const Outcome version = run({"--version"});
    if (!version.succeeded) {
      throw Failure(KTUNE_ERROR_UNAVAILABLE,
                    "the compiler " + compiler_.program + " does not work: " + version.output);
    }
    answers[identity] = version.output.find("clang version") != std::string::npos;
  }
  return answers[identity];
}

}  // namespace ktune::plugin
