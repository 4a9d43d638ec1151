#pragma once

#include <array>
#include <cstdint>
#include <ktune/device.hpp>
#include <ktune/geometry.hpp>
#include <ktune/tuning.hpp>
#include <optional>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// A problem's size as a launch can know it without allocating.
struct Problem {
  static constexpr std::int64_t unknown = INT64_MIN;

  std::optional<Range> range;
  std::array<std::int64_t, max_named_sizes> sizes{};  ///< In the order of Rules::sizes.
  // What the caller's Launch asks for, or 0:
  std::array<std::uint8_t, 3> cluster{};
  std::uint64_t shared_bytes = 0;

  Problem() { sizes.fill(unknown); }
  /// Also takes the named sizes that the kernel's `range` says the range is.
  Problem(const Rules& rules, const Range& items);

  /// Sets named sizes. One that the kernel lacks is an InputError.
  void name(const Definition& definition, const Values& named);
  Size to_size(const Rules& rules) const;
};

/// The capture's size, the manifest's `sizes`, or else one with no names.
std::vector<Values> sizes_of(const Definition& definition);
/// The problem for one of those, with its range worked out. In a step, that may go by the `shared`
/// parameters, which otherwise have their defaults.
Problem problem_for(const Definition& definition, const Values& named, const Values& shared = {});

/// The axes of the block that no option states, so that the source decides them.
struct OpenAxes {
  std::array<bool, 3> is_open{};
  /// An argument's length goes by grid_x, so the range does not count blocks.
  bool grid_sizes_argument = false;
};

/// How a launch's blocks are placed and started.
struct Modes {
  std::array<std::uint32_t, 3> cluster{1, 1, 1};
  bool cooperative = false;
  bool overlap = false;

  bool has_cluster() const { return (cluster[0] | cluster[1] | cluster[2]) > 1; }
  Grid cluster_grid() const {
    Grid blocks(cluster[0], cluster[1], cluster[2]);
    blocks.dimensions = blocks.z > 1 ? 3 : blocks.y > 1 ? 2 : 1;
    return blocks;
  }

  friend bool operator==(const Modes&, const Modes&) = default;
};
KTUNE_FIELDS(Modes, v.cluster, v.cooperative, v.overlap)

/// What fit_to_device may do to a shape, and must allow for.
struct Leeway {
  std::array<bool, 3> may_shrink{};  ///< Fewer blocks along that axis would do the same work.
  std::uint64_t shared_bytes = 0;    ///< The launch will have at least so much.
};

/// A launch's geometry.
struct Shape {
  Grid grid;
  Block block;
  std::uint64_t shared_bytes = 0;
  std::uint32_t cache_config = 0;
  std::uint32_t shared_carveout = 0;  ///< As ktune_launch has it.
  // For a launch by range, along the axes whose grid is worked out from it:
  std::array<std::uint64_t, 3> threads{};  ///< How many the range needs. 0 along the others.
  std::array<bool, 3> is_rounded_up{};
  OpenAxes open;  ///< None, unless it is a launch by range.
  Modes modes;
  std::array<bool, 3> is_padded{};  ///< Blocks were added along that axis, to fill its clusters.
  Leeway leeway;
};

/// The names that a kernel's formulas may use. It allocates nothing.
class Bindings : public Scope {
 public:
  Bindings(const Definition& definition, const Values& config, const Problem& problem)
      : definition_(definition), config_(config), problem_(problem) {}
  Bindings(const Definition& definition, const Values& config, const Problem& problem,
           const Shape& shape)
      : Bindings(definition, config, problem) {
    bind(shape.block);
    bind(shape.grid);
  }

  void bind(const Block& block) { block_ = block; }
  void bind(const Grid& grid) { grid_ = grid; }

  const Value* find(std::string_view name) const override;
  /// Whether every name in the expression has a value.
  bool can_evaluate(const Expression& expression) const;
  /// The expression's value, which must be a whole number of at least `least`.
  std::uint64_t count(const Expression& expression, std::int64_t least = 0) const;

 private:
  const Definition& definition_;
  const Values& config_;
  const Problem& problem_;
  std::optional<Block> block_;
  std::optional<Grid> grid_;
  mutable std::array<Value, max_named_sizes + 9> numbers_;
};

/// Why a configuration cannot be launched. It is put into words only if nothing else can be either.
struct Misfit {
  enum class Kind : std::uint8_t {
    constraint,
    unknown_size,
    threads,
    block,
    required,
    inexact,
    grid,
    shared,
    // What the source shows:
    doubt,
    too_few,
    too_many,
    no_multiple,
    not_square,
    several_blocks,
    unguarded,
    // Launch modes:
    cluster,
    other_cluster,
    no_room_for_cluster,
    padded,
    cannot_cooperate,
    not_resident,
  };

  Kind kind = Kind::constraint;
  const Expression* constraint = nullptr;
  std::size_t axis = 0;
  std::uint64_t limit = 0;
  std::string_view text;  ///< The size that is not known, or the doubt.

  std::string explain(const Shape& shape) const;
};

/// How many dimensions a launch with this range has.
std::uint32_t dimensions_of(const Definition& definition, const Problem& problem);

/// Works out the shape of a configuration, and checks it against the constraints and the device's
/// limits. What depends on a size that is not known is passed over. `fixed` gives an explicit grid
/// and block.
std::optional<Misfit> lay_out(const Definition& definition, const Values& config,
                              const Problem& problem, const Limits& limits, Shape& shape,
                              const Shape* fixed = nullptr);

/// The part of lay_out that goes by the grid, which the bindings have too.
std::optional<Misfit> follow_grid(const Rules& rules, const Bindings& bindings,
                                  const Limits& limits, Shape& shape);

/// Checks the constraints that the bindings have all the names of.
std::optional<Misfit> check_constraints(const Rules& rules, const Bindings& bindings);

/// Checks the constraints that lay_out passed over. They may need only the sizes that arguments
/// will tell (`told_later`, with a bit for each). If `may_hold_anyway`, they may need others too,
/// provided that they hold whatever those are.
std::optional<Misfit> check_unknown_sizes(const Definition& definition, const Values& config,
                                          const Problem& problem, const Shape& shape,
                                          std::uint32_t told_later, bool may_hold_anyway,
                                          bool is_explicit);

/// The largest grid that the device allows along an axis, with this block.
std::uint64_t most_blocks(const Block& block, std::size_t axis, const Limits& limits);

/// Checks a shape against what the compiled kernel allows.
std::optional<Misfit> check_fit(const Shape& shape, const Signature& signature,
                                const Resources& resources, const Limits& limits);

}  // namespace ktune::detail
