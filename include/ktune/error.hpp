#pragma once

#include <ktune/export.hpp>
#include <memory>
#include <stdexcept>
#include <string>

namespace ktune {

/// Every failure in ktune is an Error. The message says what failed, where, and why.
class KTUNE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What was asked for makes no sense: a wrong manifest or argument, or an unknown file, kernel,
/// device or target.
class KTUNE_API InputError : public Error {
 public:
  using Error::Error;
};

/// A source did not compile. what() ends with the log.
class KTUNE_API CompileError : public Error {
 public:
  CompileError(const std::string& summary, const std::string& log)
      : Error(log.empty() ? summary : summary + "\n" + log),
        log_(std::make_shared<std::string>(log)) {}

  /// The compiler's messages, with the user's own file names and line numbers.
  const std::string& log() const noexcept { return *log_; }

 private:
  std::shared_ptr<const std::string> log_;  // Shared, so that copying the error cannot throw.
};

/// A device or its driver refused or failed.
class KTUNE_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// Tuning found no configuration that it could trust.
class KTUNE_API TuningError : public Error {
 public:
  using Error::Error;
};

/// A cache or bundle could not do what was explicitly asked of it, or lacks a binary where
/// compiling is forbidden.
class KTUNE_API CacheError : public Error {
 public:
  using Error::Error;
};

}  // namespace ktune
