#pragma once

#include <array>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "jit/destination.hpp"
#include "jit/own_values.hpp"
#include "jit/records.hpp"

namespace ktune::detail {

/// How far apart two counts are.
double log_ratio(double a, double b);

/// The macros with which a source is first compiled, before anything is known of its kernels.
Values first_macros(const DefinitionPtr& definition, const Limits& limits = {});

/// A kernel in one binary.
struct Build {
  Values macros;  ///< The tuned ones.
  Obtained obtained;
  const CompiledKernel* kernel = nullptr;
  Resources resources;
  // Once it is loaded:
  const Module* module = nullptr;
  ktune_function* function = nullptr;
  std::vector<Type> types;  ///< Of its parameters, as the compiled code has them.
};

/// A configuration, ready for a problem.
struct Pick {
  const Values* config = nullptr;
  Shape shape;
  const Build* build = nullptr;
  bool tuned = false;
  /// Any other range of these dimensions would get the same, but for its grid, if that fits.
  bool for_any_range = false;
  /// That holds only for ranges that whole blocks cover exactly along these axes.
  std::array<bool, 3> must_divide{};
  /// If not null, another launch gets the same only if these same ones of the clauses hold.
  const Clauses* clauses = nullptr;
  std::uint64_t holding = 0;
  std::uint64_t needs = 0;  ///< Those of them that the configuration is not right without.
  const WrongConfig* refusal =
      nullptr;  ///< Why it must not be launched, though nothing else can be.
};

/// What another process found of a kernel, for this one to follow.
struct Parcel {
  std::vector<Record> records;
  std::map<std::string, Obtained> binaries;  ///< By their encoded tuned macros.
  Values own_values;
};

/// One kernel at one destination: its space, its records, and the binaries got so far. It decides
/// which configuration a problem gets. For one thread at a time. What it returns is valid for as
/// long as it lives.
class Program {
 public:
  struct Hooks {
    std::function<void(Build&)> load;
    std::function<void(const Obtained&)> obtained;  ///< Sees every binary, from any thread.
    /// Replaces the store's records, and precedes its binaries.
    std::shared_ptr<const Parcel> parcel;
    FoundBinaries* found;  ///< Shared with other programs, or null.
  };

  /// Gets the first binary, to learn the signature.
  Program(Resolver& resolver, DefinitionPtr definition, Destination destination, Purpose purpose,
          Hooks hooks = {});

  Resolver& resolver() const { return resolver_; }
  const DefinitionPtr& definition() const { return definition_; }
  const Destination& destination() const { return destination_; }
  const Limits& limits() const { return limits_; }
  const Build& first() const { return *first_; }
  const Signature& signature() const { return first_->kernel->signature; }
  const Space& space(std::uint32_t dimensions) { return options_for(dimensions).space; }
  bool follows_parcel() const { return hooks_.parcel != nullptr; }
  std::string job() const;
  /// The job's records for these targets, from the store. Thread-safe.
  std::vector<Record> records() const;
  /// What they say of the kernel as it is today. Thread-safe.
  Knowledge knowledge(std::uint32_t dimensions) const;

  using Read = std::function<Number(const Quantity&)>;
  /// The nearest record that is valid for the problem and whose scope the launch lies in, or else
  /// the first default that is not known to be wrong. With an explicit grid and block (`fixed`),
  /// records only stand in for a wrong default. Once the binary has been got, this allocates
  /// nothing.
  Pick pick(const Problem& problem, const Read& read, const Shape* fixed = nullptr);
  /// The same with no record's winner.
  Pick pick_untuned(const Problem& problem);
  /// The first valid configuration in the listed order. `fixed` gives an explicit grid and block.
  Pick pick_default(const Problem& problem, const Shape* fixed = nullptr);

  /// Thread-safe.
  Obtained obtain(const Values& macros, Purpose purpose) const;
  /// Gets every binary that a launch of the kernel may need, so far as the manifest and the records
  /// tell.
  void warm();

 private:
  struct Option {
    Values config;
    std::vector<std::pair<Shape, const Build*>> builds;
    // For a record:
    Problem problem;
    bool same_model = false;
    bool broken = false;
    bool serves_one_size = false;
    std::size_t rank = 0;     ///< Among its record's configurations.
    std::uint64_t needs = 0;  ///< The clauses that must hold.
    double distance = 0;      ///< From the problem in hand.
  };
  struct Options {
    Space space;
    std::deque<Option> defaults;
    bool has_all_defaults = false;
    /// Defaults with blocks that were fitted to a range.
    std::map<std::pair<const Option*, std::array<std::uint64_t, 3>>, Option> fitted;
    std::vector<Option*> records;
    std::size_t record_count = 0;
    const Clauses* clauses = nullptr;
    std::vector<const WrongConfig*> wrong;
    std::deque<Option> substitutes;  ///< For a default that is wrong.
    std::uint64_t records_version = 0;
  };

  /// Sets first_, and the definition's default block if the usual one does not compile.
  void build_first();
  /// Those of explicit launches are apart, since the block that the source shows is not theirs.
  Options& options_for(std::uint32_t dimensions, bool is_explicit = false);
  void refresh_records(Options& options, std::uint32_t dimensions);
  const Build& build(const Values& macros);
  std::optional<Misfit> admit(Option& option, const Problem& problem, const Shape* fixed,
                              Pick& pick);
  /// Like admit, but where the block does not cover the range exactly, it tries one that does.
  std::optional<Misfit> admit_default(Options& options, Option& option, const Problem& problem,
                                      const Shape* fixed, Pick& pick);
  /// Like admit, but a record whose binary cannot be had is given up, with a warning.
  bool admit_record(Option& option, const Problem& problem, Pick& pick);
  bool is_listed(const Options& options, const Values& config, std::uint32_t dimensions) const;
  void add_choices(Options& options, const Record& record, const Knowledge& knowledge,
                   Clauses& clauses, std::uint32_t dimensions);
  const WrongConfig* objection_to(const Options& options, const Values& config,
                                  const Shape* fixed) const;
  Pick pick_untuned(Options& options, const Problem& problem, const Shape* fixed,
                    std::uint64_t holding);
  Pick pick_default(Options& options, const Problem& problem, const Shape* fixed);

  Resolver& resolver_;
  DefinitionPtr definition_;
  Destination destination_;
  Limits limits_;
  bool ignores_size_;
  Purpose purpose_;
  Hooks hooks_;
  std::map<std::string, Build> builds_;  ///< By their encoded macros.
  const Build* first_ = nullptr;
  std::uint32_t told_sizes_ = 0;  ///< A bit for each named size that is an argument's value.
  std::array<std::unique_ptr<Options>, 6> options_;  ///< By dimensions, and then explicit ones.
  std::list<Option> recorded_;  ///< Plans and launches may still refer to replaced ones.
  std::list<Clauses> clauses_;  ///< Likewise.
  std::list<WrongConfig> wrong_;
};

}  // namespace ktune::detail
