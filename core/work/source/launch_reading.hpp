#pragma once

// How a source's own host code launches one kernel, as the front end reads it.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/archive.hpp"

namespace ktune::detail {

struct SourcePlace {
  std::string file;  ///< Empty if the place is not known.
  std::uint32_t line = 0;
  std::uint32_t column = 0;  ///< In bytes, from 1.
  std::uint32_t length = 0;  ///< Of text that a number can replace, and else 0.

  friend auto operator<=>(const SourcePlace&, const SourcePlace&) = default;
};
KTUNE_FIELDS(SourcePlace, v.file, v.line, v.column, v.length)

/// Integer arithmetic of the host's, with its variables and small functions written out.
struct Term {
  enum class Kind : std::uint8_t { number, leaf, name, operation };

  Kind kind = Kind::number;
  std::int64_t value = 0;  ///< The number, or the index of the leaf.
  /// A name for a manifest's expression. Or an operator or function of those, where "if" takes the
  /// condition first.
  std::string text;
  std::vector<Term> operands;

  static Term number(std::int64_t value) { return {Kind::number, value}; }
  static Term leaf(std::size_t index) { return {Kind::leaf, static_cast<std::int64_t>(index)}; }
  static Term name(std::string text) { return {Kind::name, 0, std::move(text)}; }
  static Term of(std::string operation, std::vector<Term> operands) {
    return {Kind::operation, 0, std::move(operation), std::move(operands)};
  }

  friend bool operator==(const Term&, const Term&) = default;
};
KTUNE_FIELDS(Term, v.kind, v.value, v.text, v.operands)

/// A kernel or a launch that a change of some value would reach too.
struct Sharer {
  std::string kernel;  ///< With no template arguments. Empty if it is not known.
  SourcePlace place;
  std::uint32_t instances = 1;  ///< That the source has of it.

  friend bool operator==(const Sharer&, const Sharer&) = default;
};
KTUNE_FIELDS(Sharer, v.kernel, v.place, v.instances)

/// A place where host code does more with a value than shape a launch or print it.
struct OtherUse {
  SourcePlace place;
  std::optional<Term> term;  ///< All that the place sees of the value, if that can be told.

  friend bool operator==(const OtherUse&, const OtherUse&) = default;
};
KTUNE_FIELDS(OtherUse, v.place, v.term)

/// A function or a variable through which other files may see a value.
struct Export {
  std::string name;
  SourcePlace place;
  bool is_external = false;  ///< If not, only a file that includes that place can.

  friend bool operator==(const Export&, const Export&) = default;
};
KTUNE_FIELDS(Export, v.name, v.place, v.is_external)

/// Where a term's value comes from.
struct TermLeaf {
  enum class Kind : std::uint8_t {
    constant,        ///< A macro or a constant that a tuning parameter can replace.
    inner_constant,  ///< One within a kernel or a class, which it cannot.
    literal,         ///< A number in host code. It has the name of the variable that it sets.
    unknown,         ///< What only the running program knows.
  };

  Kind kind = Kind::unknown;
  std::string name;
  std::optional<std::int64_t> value;
  SourcePlace place;
  bool is_in_kernel = false;
  bool is_tile = false;  ///< The kernel uses it as the size of a tile, or to unroll a loop.
  std::vector<SourcePlace> host_uses;
  std::vector<Sharer> sharers;  ///< The other kernels that use it, or are launched by it.
  std::vector<std::string>
      carriers;  ///< Of a constant: its name, and those of all that is made of it.
  std::vector<OtherUse> other_uses;   ///< Of it, or of what is worked out from it.
  std::vector<std::uint64_t> inputs;  ///< Of an unknown: the leaves that it is worked out from.
  std::vector<Export> exports;
};
KTUNE_FIELDS(TermLeaf, v.kind, v.name, v.value, v.place, v.is_in_kernel, v.is_tile, v.host_uses,
             v.sharers, v.carriers, v.other_uses, v.inputs, v.exports)

struct TemplateArgument {
  std::string parameter;
  std::string text;
  std::optional<Term> term;  ///< Of an integer that the launch writes out.
  bool is_tile = false;
};
KTUNE_FIELDS(TemplateArgument, v.parameter, v.text, v.term, v.is_tile)

struct LaunchSite {
  SourcePlace place;
  bool is_direct = true;  ///< If not, it goes through a pointer that may be to this kernel.
  std::array<Term, 3> grid;
  std::array<Term, 3> block;
  Term shared;
  std::vector<Term> arguments;  ///< 0 for those that are no integers.
  std::vector<TemplateArgument> template_arguments;
  /// All the leaves that it is worked out from, in any way, and those of each argument.
  std::vector<std::uint64_t> inputs;
  std::vector<std::vector<std::uint64_t>> argument_inputs;
  bool is_shared = false;  ///< The same text may launch other kernels or instances.
};
KTUNE_FIELDS(LaunchSite, v.place, v.is_direct, v.grid, v.block, v.shared, v.arguments,
             v.template_arguments, v.inputs, v.argument_inputs, v.is_shared)

struct LaunchReading {
  SourcePlace kernel;   ///< Of the name in its definition.
  SourcePlace mention;  ///< The first in host code.
  std::vector<TermLeaf> leaves;
  std::vector<LaunchSite> sites;
  bool has_other_instances = false;  ///< Of the same template, that the source launches.
};
KTUNE_FIELDS(LaunchReading, v.kernel, v.mention, v.leaves, v.sites, v.has_other_instances)

}  // namespace ktune::detail
