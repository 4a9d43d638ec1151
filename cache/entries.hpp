#pragma once

// What caches and bundles hold besides tuning records. The payloads of binaries and kernels are
// opaque here. Each entry has a checksum over its contents and over what it is found by, so not
// even a damaged index can serve the wrong one.

#include <array>
#include <ktune/tuning.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/archive.hpp"
#include "base/digest.hpp"

namespace ktune::detail {

/// A compiled source.
struct StoredBinary {
  std::int64_t id = 0;
  Digest key;
  std::string compiler;
  std::string target;
  std::string source;  ///< The main file's name, by which near misses are found.
  Digest source_digest;
  bool imported = false;  ///< It came from a bundle, so it serves any compiler.
  Digest stamp;           ///< Of its system headers' times and sizes, to spare reading them.
  double compile_seconds = 0;
  Digest checksum;
  std::string inputs;   ///< An encoded CompileInputs.
  std::string payload;  ///< A compressed, encoded Binary.

  Digest sum() const {
    return hash_values(key, compiler, target, source, source_digest, inputs, hash_bytes(payload));
  }
  bool intact() const { return checksum == sum(); }
};

/// A kernel that can be asked for by name.
struct StoredKernel {
  std::string name;    ///< Empty for a file as a whole.
  std::string origin;  ///< Its source's absolute path, or in a bundle the end of that.
  Digest source_digest;
  Digest checksum;
  std::string payload;  ///< A compressed, encoded KernelSpec. Skipped frames may follow.

  Digest sum() const { return hash_values(name, source_digest, hash_bytes(payload)); }
  bool intact() const { return checksum == sum(); }
};

/// The intact records that a read has found, and the number of those that were damaged.
struct RecordScan {
  std::vector<Record> records;
  std::size_t damaged = 0;
};
/// One search, which can be resumed or reported on.
struct StoredSearch {
  Record record;       ///< Says what it is a search of. It has no winner.
  std::string device;  ///< The id.
  std::uint64_t space_size = 0;
  /// Of all that every trial depends on: the data, the compiler, the driver and the way of timing.
  Digest conditions;
  std::optional<Values> best;  ///< Absent until it has ended with a winner.
  Values default_config;
  std::string note;
  std::string error;
};

/// A sample of results that differ from the reference's, by which two such can be compared.
struct MismatchSample {
  std::string place;  ///< Of the first difference. Empty if they are wrong by any reference.
  std::vector<double> values;
  std::vector<double> tolerances;
};
KTUNE_FIELDS(MismatchSample, v.place, v.values, v.tolerances)

/// One trial of a search, with all that decides whether a later search may reuse it.
struct StoredTrial {
  Trial trial;
  Digest conditions;
  Digest space;                    ///< Of the space that was being searched.
  Digest launch;                   ///< Of its shape and arguments.
  Digest code;                     ///< Of that and its binary. Zero if it has none.
  Digest reference;                ///< Of what it was compared with. Zero if that cannot be told.
  std::array<double, 2> limits{};  ///< The seconds that a launch and a compile were given.
  MismatchSample mismatch;
};

}  // namespace ktune::detail
