#pragma once

#include <exception>
#include <ktune/export.hpp>
#include <stop_token>

namespace ktune {

/// What a call throws when it was asked to stop. It is no failure, and so not an Error.
class KTUNE_API Stopped : public std::exception {
 public:
  const char* what() const noexcept override { return "ktune was asked to stop"; }
};

/// While it lives, another thread can stop this thread's builds and searches: the compiles and
/// trials under way in workers are ended, and the call throws Stopped. What was stored stays.
class KTUNE_API StopScope {
 public:
  explicit StopScope(std::stop_token token);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  std::stop_token outer_;
};

}  // namespace ktune
