#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bench {

/// One way to compute a result.
struct Side {
  std::function<void()> run;  ///< Returns when the work is done.
  std::function<std::vector<float>()> result;
};

/// Checks that one run of each side gives the same result, times them in turns, and prints a row.
/// Returns whether the host's best time is within `target` times the peer's.
bool contest(const std::string& name, const Side& host, const std::string& peer_name,
             const Side& peer, double target);

void print_heading();

}  // namespace bench
