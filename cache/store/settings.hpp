#pragma once

#include <ktune/session.hpp>
#include <vector>

#include "base/files.hpp"

namespace ktune::detail {

/// A session's options, completed from the environment.
struct Settings {
  bool cache_is_off = false;
  fs::path cache;  ///< Empty if it is off, or if nothing says where it should be.
  std::vector<fs::path> bundles;
  std::uint64_t cache_bytes = 0;
  bool trust_cache = false;
  bool compile = true;
  bool use_records = true;
  std::optional<Seconds> first_launch_time;  ///< Set only if launches tune.
  Seconds compile_timeout{};
  std::size_t jobs = 1;
};

/// A variable with a meaningless value is an InputError.
Settings complete(const SessionOptions& options);

}  // namespace ktune::detail
