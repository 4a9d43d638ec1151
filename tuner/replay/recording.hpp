#pragma once

#include <cstddef>
#include <ktune/tuning.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/work/space/config_list.hpp"

namespace ktune::detail {

/// What became of one configuration.
struct Recorded {
  Trial::Status status = Trial::Status::ok;
  std::optional<double> time_ms;
  std::string reason;
  double compile_ms = 0;  ///< 0 if it is not known.
};

/// A space with the outcome of each configuration, in the order of its file.
struct Recording {
  ConfigList configs;
  std::vector<Recorded> outcomes;

  Trial trial(std::size_t index) const;
};

/// Collects a file's rows. Its errors are InputErrors that leave naming the place to the caller.
class Recorder {
 public:
  static constexpr std::size_t most_rows = 1'000'000;

  /// Every row has the parameters of the first. One with no time above 0 counts as failed.
  void add(const Values& config, Recorded outcome);
  /// A configuration that has several rows gets the median of their different times.
  Recording finish() &&;

 private:
  Recording rows_;
  std::vector<std::map<Value::Variant, std::uint32_t>> indices_;  ///< Of each parameter's values.
  std::size_t distinct_values_ = 0;
};

/// The status that ktune, T4 or Kernel Tuner means by a word, in any letter case.
std::optional<Trial::Status> status_named(std::string_view word);

}  // namespace ktune::detail
