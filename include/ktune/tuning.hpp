#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ktune/export.hpp>
#include <ktune/geometry.hpp>
#include <ktune/value.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktune {

using Seconds = std::chrono::duration<double>;

/// How big a problem is: its range and its named sizes.
struct Size {
  Range range;
  Values named;
};

/// "1024x768 (h=768 w=1024)"
KTUNE_API std::string to_string(const Size& size);

/// How far a long operation is. Reports come from any thread, one at a time.
struct Progress {
  std::size_t done = 0;
  std::size_t total = 0;
  std::string label;
};
using ProgressCallback = std::function<void(const Progress&)>;

struct TuneOptions {
  /// "exhaustive", "random", or "auto": exhaustive unless a budget or time may cut it short.
  std::string strategy = "auto";
  std::size_t budget = 0;  ///< The most trials for each size. 0 is no limit.
  Seconds time{0};         ///< No trial starts after this long on a size. 0 is no limit.
  Seconds timeout{10};     ///< Bounds one launch.
  std::uint64_t seed = 0;  ///< Of the order of a random search.
  ProgressCallback progress;
};

/// One configuration, tried.
struct Trial {
  enum class Status : std::uint8_t {
    ok,
    pruned,   ///< Its results agree, and its timing stopped early since it clearly loses.
    invalid,  ///< The compiled kernel or the device does not allow it.
    compile_error,
    launch_error,
    crashed,
    timeout,
    wrong_result,
  };

  Values config;
  Status status = Status::ok;
  std::optional<double> time_ms;  ///< The median launch, divided by the kernel's `work`.
  std::vector<double> samples;    ///< The times of which that is the median, in the order taken.
  std::string reason;             ///< Why it failed.
  double compile_ms = 0;          ///< 0 unless its binary was compiled for this very trial.
  bool reused = false;  ///< An earlier search, or a candidate with the same code, measured it.
};

KTUNE_API std::string_view to_string(Trial::Status status);

/// One kernel tuned for one size on one device.
struct TuneResult {
  std::string source;
  std::string kernel;
  Values variant;
  Size size;
  std::string device;
  std::size_t compiled = 0;
  Trial best;  ///< What was recorded: the default, unless another beat it by more than the noise.
  Trial default_trial;
  std::vector<Trial> trials;   ///< In the order tried.
  std::string note;            ///< What was left out of the sweep, and why.
  std::string error;           ///< Where many kernels are tuned: why this one has no winner.
  std::string model;           ///< The device's name.
  std::size_t space_size = 0;  ///< How many configurations there were to choose from.
};

/// The stored winner for one kernel, device model and size.
struct Record {
  std::string job;  ///< The binary's key less its target and tuned parameters, in hexadecimal.
  std::string source;
  std::string source_digest;  ///< Of the source and its headers. An edit retires the record.
  std::string kernel;
  Values variant;
  std::string device;  ///< The model.
  std::string target;
  Size size;
  Values config;
  double time_ms = 0;
  double default_ms = 0;
  std::uint64_t trials = 0;   ///< How many configurations were timed.
  std::uint64_t samples = 0;  ///< How often the winner was.
  std::string space;          ///< A digest of the space, if all of it was searched.
};

}  // namespace ktune
