#pragma once

// What the tuner asks of the executor that holds a job's buffers.

#include "base/fields.hpp"
#include "core/runtime/workers/worker.hpp"
#include "tuner/job/contents.hpp"
#include "tuner/trial/comparator.hpp"

namespace ktune::detail {

KTUNE_FIELDS(Check, v.scalar, v.compare, v.rtol, v.atol, v.in_place, v.rigour)
KTUNE_FIELDS(BoundArgument, v.name, v.kind, v.value, v.storage, v.offset, v.bytes, v.read_only,
             v.reset_each_launch, v.check, v.uses, v.length_follows_configuration, v.lead, v.slot,
             v.descriptor, v.inner_sizes)
KTUNE_FIELDS(Shape, v.grid, v.block, v.shared_bytes, v.cache_config, v.shared_carveout, v.modes)

KTUNE_FIELDS(ComparatorCode, v.code, v.symbol)

/// Opens the device, frees all of the last job, and allocates a storage of each size.
struct OpenTrials {
  static constexpr Operation operation = Operation::open_trials;
  using Reply = Done;
  DeviceInfo device;  ///< As the tuner's process sees it.
  std::vector<std::uint64_t> sizes;
};
KTUNE_FIELDS(OpenTrials, v.device, v.sizes)

/// Has results compared and buffers restored on the device, as far as there is room.
struct UseComparator {
  static constexpr Operation operation = Operation::use_comparator;
  using Reply = Done;
  ComparatorCode comparator;
};
KTUNE_FIELDS(UseComparator, v.comparator)

/// Appends to a storage's first contents, or to what is expected of an argument.
struct Upload {
  static constexpr Operation operation = Operation::upload;
  using Reply = Done;
  bool expected = false;
  std::uint32_t index = 0;
  std::string bytes;
};
KTUNE_FIELDS(Upload, v.expected, v.index, v.bytes)

/// Aims the pointers in the storages' first contents, once those are all there, and in the
/// variables.
struct Link {
  static constexpr Operation operation = Operation::link;
  using Reply = Done;
  std::vector<Links> links;
};
KTUNE_FIELDS(Link, v.links)

/// Where a pointer leads.
struct JobAddress {
  std::int32_t storage = -1;
  std::uint64_t offset = 0;

  friend bool operator==(const JobAddress&, const JobAddress&) = default;
};
KTUNE_FIELDS(JobAddress, v.storage, v.offset)

/// Gives every pointer that has one address another, be it an argument or in a buffer or variable.
struct Redirection {
  JobAddress from;
  JobAddress to;
  bool to_copy = false;  ///< They lead to a copy of that memory, and so share nothing.

  friend bool operator==(const Redirection&, const Redirection&) = default;
};
KTUNE_FIELDS(Redirection, v.from, v.to, v.to_copy)

/// How a probe sets up the buffers, in place of their first contents.
struct ProbeSetting {
  ProbeData data = ProbeData::varied;
  bool whole = false;  ///< All of each output is restored and compared, and not only its window.
  bool moves_buffers = false;  ///< An argument is null, or lies in another's storage.
  std::optional<Redirection> redirection;

  friend bool operator==(const ProbeSetting&, const ProbeSetting&) = default;
};
KTUNE_FIELDS(ProbeSetting, v.data, v.whole, v.moves_buffers, v.redirection)

struct StagedBinary {
  std::string code;
  std::string symbol;
  std::string variable_prefix;  ///< Binaries with the same one share their variables.
  std::map<std::string, bool>
      variables;  ///< Those that its kernel reaches and any may write, and whether it does.
};
KTUNE_FIELDS(StagedBinary, v.code, v.symbol, v.variable_prefix, v.variables)

struct StagedLaunch {
  std::uint32_t binary = 0;
  Shape shape;
  std::vector<BoundArgument> arguments;  ///< One for each flat parameter.
};
KTUNE_FIELDS(StagedLaunch, v.binary, v.shape, v.arguments)

/// Makes a configuration the one that is launched. The reply has the resources of each binary's
/// kernel.
struct Stage {
  static constexpr Operation operation = Operation::stage;
  using Reply = std::vector<Resources>;
  std::vector<StagedBinary> binaries;
  std::vector<StagedLaunch> launches;
  std::vector<BoundArgument> arguments;  ///< The job's own, whose buffers are checked.
  std::map<std::string, std::string> variables;
  bool restore = true;  ///< Put back the buffers' first contents, as a check needs.
  std::map<std::string, Check> written_variables;  ///< These are restored and compared too.
  std::optional<ProbeSetting> probe;
  std::map<std::string, std::string> expected_variables;  ///< For a reference to take.
};
KTUNE_FIELDS(Stage, v.binaries, v.launches, v.arguments, v.variables, v.restore,
             v.written_variables, v.probe, v.expected_variables)

/// Equal for two runs of the same binaries only if they do the same. The cache configuration, which
/// changes nothing but their speed, counts only `for_timing`.
inline Digest digest_of(const JobRun& run, bool for_timing) {
  Writer writer;
  for (const JobLaunch& launch : run.launches) {
    Shape shape = launch.shape;
    if (!for_timing) shape.cache_config = shape.shared_carveout = 0;
    writer(launch.binary.kernel, shape, launch.arguments);
  }
  return hash_bytes(writer.take());
}

/// Tells how many blocks of a shape the device holds at once.
struct CountResident {
  static constexpr Operation operation = Operation::count_resident;
  using Reply = std::uint64_t;
  std::string code;
  std::string symbol;
  Shape shape;
};
KTUNE_FIELDS(CountResident, v.code, v.symbol, v.shape)

struct Timing {
  double milliseconds = 0;  ///< Of one round of the launches.
  /// Has `throttled`, and after a first launch that is no probe, what the binaries take of the
  /// device.
  Metrics metrics;
  double peak_gbps = 0;  ///< The device's, which some tell only after a while.
};
KTUNE_FIELDS(Timing, v.milliseconds, v.metrics, v.peak_gbps)

/// Runs the launches.
struct TimeLaunch {
  static constexpr Operation operation = Operation::launch;
  using Reply = Timing;
  /// 0 is a first launch, which the driver may have to prepare for. More are run back to back.
  std::uint32_t repeats = 0;
  bool flush_l2 = false;
};
KTUNE_FIELDS(TimeLaunch, v.repeats, v.flush_l2)

/// Reads a part of a storage as it is now.
struct Fetch {
  static constexpr Operation operation = Operation::fetch;
  using Reply = std::string;
  std::int32_t storage = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};
KTUNE_FIELDS(Fetch, v.storage, v.offset, v.bytes)

struct CheckOutcome {
  std::string wrong;     ///< How the results are wrong, if they are.
  bool overran = false;  ///< It wrote outside a buffer, so the worker's memory cannot be trusted.
  std::string useless;   ///< Why a reference cannot tell right from wrong, if it cannot.
  bool left_untouched = false;  ///< The first wrong element is one that it did not write.
  bool again = false;           ///< The outputs' first contents were changed, so run it again.
  MismatchSample mismatch;
};
KTUNE_FIELDS(CheckOutcome, v.wrong, v.overran, v.useless, v.left_untouched, v.again, v.mismatch)

/// Checks the guard zones, and each output that has a reference. With `as_reference`, the results
/// become that for each output that has none.
struct Verify {
  static constexpr Operation operation = Operation::verify;
  using Reply = CheckOutcome;
  bool as_reference = false;
  bool may_scramble = false;  ///< Outputs that seem to hold the result already get other contents.
};
KTUNE_FIELDS(Verify, v.as_reference, v.may_scramble)

}  // namespace ktune::detail
