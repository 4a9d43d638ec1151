#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "compile/inputs.hpp"

namespace ktune::detail {

/// A compiled source, with all that is needed to use it without a compiler or Clang.
struct Binary {
  std::string code;
  std::string log;
  std::vector<CompiledKernel> kernels;
  /// By absolute path. A zero digest stands for a file that must stay absent.
  std::vector<HashedFile> system_files;
  std::vector<Alias> aliases;  ///< What its computed includes spelled.
  Digest resolved;             ///< Of the sources with the files that those led to.
  std::vector<BlockSize> specialized;
  /// The source is not native to this back end, and `log` says why it could not take it.
  bool refused = false;
  /// False if ktune 0.1 made it, which let a source's #define win and did not see embedded files.
  bool is_read_in_full = false;
  bool by_second_compiler = false;
  bool needs_specific_target = false;          ///< It did not compile for the plain one.
  std::vector<HashedFile> embedded_files;      ///< What its assembly read.
  std::map<std::string, OwnValue> own_values;  ///< All that it has, where its inputs ask for them.
  /// The indices of the headers that the front end read for it. ktune 0.1 did not record them.
  std::optional<std::vector<std::uint32_t>> headers_read;
  std::map<std::string, std::string> synonyms;  ///< Other names of its instances.
  // Not stored:
  std::string uncacheable;                             ///< Why, if it is.
  std::unordered_map<std::string, std::size_t> index;  ///< Of the launchable kernels, if many.

  /// Makes looking up each of its kernels take a time that is linear in their number.
  void build_index();
  /// The launchable kernel of exactly this name or synonym, or null.
  const CompiledKernel* find(const std::string& given) const;
  /// The kernel that `entry` names. Throws an InputError if there is none that can be launched.
  const CompiledKernel& kernel(const Definition& definition, const std::string& entry) const;
};
KTUNE_FIELDS(Binary, v.code, v.log, v.kernels, v.system_files, v.aliases, v.resolved, v.specialized,
             v.refused, v.is_read_in_full, v.by_second_compiler, v.needs_specific_target,
             v.embedded_files, v.own_values, v.headers_read, v.synonyms)

}  // namespace ktune::detail
