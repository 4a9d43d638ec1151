#pragma once

#include <ktune/signature.hpp>
#include <map>
#include <set>

#include "core/work/capture/capture.hpp"
#include "project/program/stored_launches.hpp"
#include "project/program/terms.hpp"

namespace ktune::detail {

/// Text in the source that must be `scale` times a parameter's value, plus `offset`.
struct TiedText {
  SourcePlace place;
  std::int64_t scale = 1;
  std::int64_t offset = 0;

  friend bool operator==(const TiedText&, const TiedText&) = default;
};

/// What must hold for a place in host code to see no change. No trial runs that code.
struct HostCondition {
  SourcePlace place;
  Term term;

  friend bool operator==(const HostCondition&, const HostCondition&) = default;
};

/// A value of the program's that can be tuned.
struct InferredParameter {
  std::string name;  ///< In `tune`.
  std::int64_t value = 0;
  TermLeaf leaf;
  std::vector<TiedText> texts;  ///< Empty if the program works the value out.
  bool is_in_entry = false;
  std::vector<HostCondition> host_conditions;
  // What trying has shown:
  std::vector<std::int64_t> values;
  std::vector<std::size_t> grid_axes;  ///< They shrink as it grows, though no term says so.
  std::string twin;  ///< The first of some parameters that must all have one value.

  /// What the source calls it.
  std::string title() const;
  /// Whether that leaf gets another value with it.
  bool changes(const TermLeaf& other) const;
  bool changes_code() const { return is_in_entry || leaf.is_in_kernel; }
};

/// How a launch follows the values that can be tuned. Its terms have no leaves, and their names are
/// those of parameters, of sizes and of the range.
struct LaunchModel {
  struct Axis {
    Term block;
    Term grid;
    Term range;
    Term threads;          ///< What the grid must cover, if it is to follow a parameter after all.
    bool is_open = false;  ///< The source does not show how the grid is worked out.
  };

  SourcePlace launch;
  bool is_shared = false;                  ///< That text may launch other kernels or instances too.
  std::vector<SourcePlace> like_launches;  ///< Others that are written in the same way.
  std::string kernel;                      ///< As the program has it.
  std::vector<TemplateArgument> template_arguments;
  std::vector<InferredParameter> parameters;
  std::map<std::size_t, std::string> size_names;  ///< By flat parameter.
  Values sizes;
  std::array<Axis, 3> axes;
  Term shared;
  bool guesses_shared = false;
  std::map<std::size_t, Term> arguments;  ///< Those that follow parameters.
  std::set<std::size_t> assumed;  ///< The arguments whose present values have gone into the terms.
  bool is_contradicted = false;   ///< The source has launches, and none can have been this one.
  std::vector<std::string> notes;

  /// Of the parameters.
  Values present_values() const;
  /// With the parameters that trying has shown it to follow.
  Term grid(std::size_t axis) const;
  std::string entry() const;
  /// Leaves a parameter at its present value.
  void drop(const std::string& name);
};

/// From the launch in the source that can have made the stored one. If there is none, the block is
/// taken as it came. `taken` are the names that no size may have.
LaunchModel infer_model(const std::string& kernel, const LaunchReading& reading,
                        const Signature& signature, const StoredLaunch& launch,
                        const Capture& capture, const Values& taken);

}  // namespace ktune::detail
