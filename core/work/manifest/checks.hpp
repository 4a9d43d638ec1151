#pragma once

// What a kernel's options say of its right results.

#include <map>
#include <optional>
#include <string>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// The table of its manifest that a kernel's `reference` names, if there is one.
std::optional<KernelSpec> reference_table(const KernelSpec& kernel);

/// The kernel that a definition's `reference` names: a table, or else a kernel in its own source,
/// which then gets the macros of `config` and is launched with one thread an item. Null if it names
/// none, or a table that a capture from ktune 0.1 lacks.
DefinitionPtr reference_of(const Definition& definition, const Values& config);

inline constexpr const char* unknown_files = "?";

/// Of the files with its data and expected results, and of its reference's table. Empty if there
/// are none. A deployment need not have them, and then it is `unknown_files`.
std::string digest_of_check_files(const KernelSpec& kernel);

/// As Record::checks.
using Checks = std::map<std::string, std::string>;

/// The reference, data and tolerances, each under a name such as "out.rtol". Never empty.
Checks checks_of(const KernelSpec& kernel);
/// Whether they are equal, as far as both know the files.
bool same_checks(Checks a, Checks b);

}  // namespace ktune::detail
