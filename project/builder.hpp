#pragma once

#include <ktune/cache.hpp>
#include <ktune/project.hpp>
#include <mutex>
#include <set>

#include "compile/kernel_builds.hpp"
#include "project/kernels.hpp"

namespace ktune::detail {

/// Gets the binaries of many sources for many destinations at once, and keeps going after a
/// failure.
class Builder {
 public:
  Builder(Resolver& resolver, Toolchain& toolchain, Store& store,
          const std::vector<ProjectSource>& sources, const std::vector<Destination>& destinations,
          Purpose purpose);

  /// With up to `jobs` threads.
  void run(std::size_t jobs, const ProgressCallback& progress);

  /// The results and counts, with no tuning in them.
  BuildReport report() const;
  std::vector<Explanation> explanations() const;
  /// Each kernel that was built somewhere, and each file that was built as a whole.
  std::vector<DefinitionPtr> built() const;
  /// The index of each source that failed, with that of the destination where it did.
  std::set<std::pair<std::size_t, std::size_t>> failures() const;

 private:
  enum class Outcome : std::uint8_t { built, empty, excluded, refused, failed };

  /// One variant of one table or step, or one whole file, at one destination.
  struct Task {
    std::size_t source;
    std::size_t destination;
    DefinitionPtr definition;
    DefinitionPtr table;  ///< Before its variant was chosen. Null for a whole file.
    Outcome outcome = Outcome::built;
    std::string reason;
    std::string remark;  ///< On a binary for another target than was named.
    std::string log;     ///< All of the compile error that `reason` sums up.
    bool bad_input = false;
    std::vector<DefinitionPtr> kernels;
    std::map<Digest, const LayerInfo*> binaries;
    bool has_others = false;  ///< Its binary has kernels that no table covers.
  };

  void add(Task task);
  void run_from(std::size_t first, std::size_t jobs, const ProgressCallback& progress);
  void run(Task& task);
  void build_kernel(Task& task, const DefinitionPtr& definition);
  void build_step(Task& task);
  void build_file(Task& task);
  void note(Task& task, const ObtainedBinary& obtained);
  BuildResult result_of(std::size_t source, const std::vector<const Task*>& tasks) const;
  const std::string& target_of(const Task& task) const {
    return destinations_[task.destination].targets.front();
  }

  Resolver& resolver_;
  Toolchain& toolchain_;
  Store& store_;
  const std::vector<ProjectSource>& sources_;
  const std::vector<Destination>& destinations_;
  Purpose purpose_;
  std::vector<Task> tasks_;
  FoundBinaries found_;
  std::mutex mutex_;
  /// Each source, destination and binary that has been searched for kernels without a table.
  std::set<std::tuple<std::size_t, std::size_t, Digest>> surveyed_;
  std::set<Digest> compiled_;
  std::set<Digest> seen_;
};

}  // namespace ktune::detail
