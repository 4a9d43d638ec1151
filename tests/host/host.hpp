#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/harness/context.hpp"

namespace ktune::harness {

inline const Plugin& host() {
  static const Plugin plugin(KTUNE_HOST_PLUGIN);
  return plugin;
}

inline const Context& context() {
  static const Context opened(host(), 0);
  return opened;
}

inline Request request(std::uint32_t language, const std::string& source,
                       const std::vector<std::string>& names) {
  Request made{host().describe_target("native").name, language, source};
  for (const std::string& name : names) made.entries.push_back({name});
  return made;
}

inline testing::AssertionResult fails(const PluginError& error, int code, const std::string& part) {
  if (error.code() == code && std::string(error.what()).find(part) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "code " << error.code() << ": " << error.what();
}

/// Whether `check` returns true in a child of fork, and does so in time.
template <class Check>
bool holds_in_child(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    bool held = false;
    error_of([&] { held = check(); });
    _exit(held ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace ktune::harness
