#pragma once

#include <set>

#include "compile/binary.hpp"
#include "core/work/source/stripping.hpp"

namespace ktune::detail {

IsTuned is_tuned_in(const KernelOptions& options);

/// Which headers of one source its builds read: those that were made, and those that its kernels'
/// other variants and configurations would be. The front end is asked only where a header may
/// depend on a parameter, or a binary does not say what it read.
class HeaderUse {
 public:
  void add(CompileInputs inputs, const Binary& binary);
  /// The definition's sources, with the other headers left out and no absolute #include.
  std::shared_ptr<const Sources> trimmed(Toolchain& toolchain, const Definition& definition);

 private:
  struct Build {
    CompileInputs inputs;
    bool is_known = false;  ///< What it read is in `read_`.
  };

  bool has_read_all(const Sources& sources) const;
  void ask_of_other_builds(Toolchain& toolchain, const Definition& definition);
  /// Returns false if the front end cannot be used.
  bool ask(Toolchain& toolchain, const Definition& definition, const CompileInputs& inputs);

  std::vector<Build> builds_;
  std::set<std::uint32_t> read_;
  std::set<Digest> asked_;
  bool is_unknown_ = false;  ///< Not even of the builds that were made.
};

}  // namespace ktune::detail
