#pragma once

// What the tuner asks of the worker that holds a job's buffers.

#include "core/base/fields.hpp"
#include "core/pool/worker.hpp"
#include "tuner/job.hpp"

namespace ktune::detail {

KTUNE_FIELDS(Check, v.scalar, v.compare, v.rtol, v.atol)
KTUNE_FIELDS(BoundArgument, v.name, v.kind, v.value, v.storage, v.offset, v.bytes, v.read_only,
             v.reset_each_launch, v.check)
KTUNE_FIELDS(Shape, v.grid, v.block, v.shared_bytes, v.cache_config, v.shared_carveout)

/// Opens the device, and allocates a storage of each size.
struct OpenTrials {
  static constexpr Operation operation = Operation::open_trials;
  using Reply = Done;
  std::uint32_t device = 0;
  std::vector<std::uint64_t> sizes;
};
KTUNE_FIELDS(OpenTrials, v.device, v.sizes)

/// Appends to a storage's first contents, or to what is expected of an argument.
struct Upload {
  static constexpr Operation operation = Operation::upload;
  using Reply = Done;
  bool expected = false;
  std::uint32_t index = 0;
  std::string bytes;
};
KTUNE_FIELDS(Upload, v.expected, v.index, v.bytes)

/// Makes a candidate the one that is launched.
struct Stage {
  static constexpr Operation operation = Operation::stage;
  using Reply = Resources;
  std::string code;
  std::string symbol;
  Shape shape;
  std::vector<BoundArgument> arguments;
  std::map<std::string, std::string> variables;
  bool restore = true;  ///< Put back the buffers' first contents, as a check needs.
};
KTUNE_FIELDS(Stage, v.code, v.symbol, v.shape, v.arguments, v.variables, v.restore)

/// Launches once, and gives the milliseconds.
struct TimeLaunch {
  static constexpr Operation operation = Operation::launch;
  using Reply = double;
  bool once = true;
};
KTUNE_FIELDS(TimeLaunch, v.once)

struct Verdict {
  std::string wrong;     ///< How the results are wrong, if they are.
  bool overran = false;  ///< It wrote past a buffer, so the worker's memory cannot be trusted.
  std::string useless;   ///< Why a reference cannot tell right from wrong, if it cannot.
};
KTUNE_FIELDS(Verdict, v.wrong, v.overran, v.useless)

/// Checks what the launch wrote. The first one's results become the reference for each argument
/// of which nothing was expected.
struct Verify {
  static constexpr Operation operation = Operation::verify;
  using Reply = Verdict;
  bool as_reference = false;
};
KTUNE_FIELDS(Verify, v.as_reference)

}  // namespace ktune::detail
