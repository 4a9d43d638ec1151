#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "plugins/common/intercept/snapshot.hpp"

namespace ktune::plugin::intercept {

/// The time of some of a kernel's launches.
struct Timing {
  std::uint64_t launches = 0;
  double milliseconds = 0;
};

/// What the vendor's tracing has measured of a kernel.
struct Measured {
  Timing direct;
  Timing in_graphs;  ///< Of all of them.
  std::uint32_t cache_config = 0;
};

struct Kernel {
  std::string name;     ///< "ns::blur<float>"
  std::string library;  ///< Empty if it is the program's own.
  std::vector<Slot> slots;
  std::uint64_t first_launch = 1;  ///< That may be stored. UINT64_MAX if none may.
  std::uint64_t launches = 0;
  /// The threads launched so far with each grid and block, which stand in for the time spent.
  std::unordered_map<std::size_t, double> work_by_shape;
  std::unordered_set<std::size_t> seen;                   ///< The hashes of `samples`.
  std::vector<std::pair<Geometry, std::string>> samples;  ///< Launches that all differ.
  // Of the last attempt to store a launch:
  std::size_t shape = 0;
  std::size_t attempts = 0;
  std::string failure;
  std::uint64_t needed_bytes = 0;
  // Of the launch that is stored:
  std::filesystem::path stored;
  std::uint64_t stored_bytes = 0;
  std::size_t stored_shape = 0;
  std::uint64_t changed_pages = 0;
  bool is_sparse = false;
};

/// Counts a process's launches, decides which are stored, and writes its summary. For one thread at
/// a time.
///
/// Which launches matter is known only when the program has ended. So each kernel's first is
/// stored, and gives way to one with a shape that has done several times as much work. One that
/// changes little, as the first of a search through a graph does, gives way to a busier one soon
/// after.
class Ledger {
 public:
  /// Reads the request in that folder, and makes a folder there for this process.
  explicit Ledger(const std::filesystem::path& folder);

  /// Null before the kernel has been added.
  Kernel* find(std::string_view symbol);
  Kernel& add(std::string symbol, Kernel kernel);
  /// Returns whether the launch is to be stored.
  bool count(Kernel& kernel, const Geometry& geometry, std::string_view arguments);

  /// Each of these may follow a count that has returned true.
  std::unique_ptr<Snapshot> begin(Launch launch, const Memory& memory);
  static void keep(Kernel& kernel, const Snapshot& snapshot);
  /// Notes the exception that is being handled.
  static void fail(Kernel& kernel);

  /// `error` is what kept the interceptor from its work, if anything did.
  void write_summary(const std::map<std::string, Measured>& measured,
                     const std::string& error) const;

 private:
  /// Gives up the stored launches that matter far less, until there is room.
  bool make_room(const Kernel& kernel, double work);

  std::filesystem::path folder_;
  std::map<std::string, std::uint64_t> wanted_;  ///< With the first launch of each.
  std::uint64_t most_bytes_ = 0;
  std::uint64_t snapshots_ = 0;
  std::map<std::string, Kernel, std::less<>> kernels_;  ///< By symbol.
};

}  // namespace ktune::plugin::intercept
