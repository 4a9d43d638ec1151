#pragma once

#include <ktune/function.hpp>
#include <vector>

#include "compile/kernel_builds.hpp"
#include "core/work/expression/integer_program.hpp"
#include "jit/arguments/argument_trees.hpp"
#include "tuner/job/size_sources.hpp"

namespace ktune::detail {

/// Checks buffers against the counts that a manifest gives them, where those are the same in every
/// configuration. A count describes the manifest's own launch, so it binds only launches like that.
/// Thread-safe. Checking allocates nothing.
class Counts {
 public:
  explicit Counts(const ArgumentTrees& trees);

  bool empty() const { return counts_.empty(); }
  /// Throws an InputError for a buffer that is too short. `planned` has a plan's sizes, or is null.
  void check(const Build& build, const Launch& shape, Arguments arguments,
             const Problem* planned) const;

 private:
  /// The named sizes, and then the range.
  using Inputs = std::array<std::int64_t, max_named_sizes + 3>;

  struct Number {
    const Expression* expression;
    std::optional<IntegerProgram> program;
  };
  struct Count {
    std::size_t parameter;
    Number elements;
    std::uint32_t element_bytes;  ///< 0 for those of the parameter.
    bool names_size;
  };
  /// An integer that decides which elements are reached, and the value that the manifest gives it.
  struct Steering {
    std::size_t parameter;
    std::optional<Number> value;  ///< Empty if it is the size of its name.
    std::size_t size = 0;
  };

  Number compile(const Expression& expression) const;
  std::int64_t evaluate(const Number& number, const Inputs& inputs) const;
  Inputs inputs_of(const Launch& shape, Arguments arguments, const Problem* planned) const;
  bool has_manifest_range(const Launch& shape, const Inputs& inputs) const;
  bool has_manifest_scalars(Arguments arguments, const Inputs& inputs) const;
  bool has_listed_size(const Launch& shape, const Inputs& inputs) const;

  const Definition& definition_;
  const std::vector<FlatParameter>& parameters_;
  const bool strides_by_grid_;
  std::vector<Count> counts_;
  std::vector<std::string> input_names_;
  std::vector<SizeSource> sources_;
  std::vector<Number> range_;
  std::vector<std::pair<std::size_t, std::size_t>> range_sizes_;  ///< An axis, and the size it is.
  std::vector<Steering> steering_;
};

}  // namespace ktune::detail
