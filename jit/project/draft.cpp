#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ktune/project.hpp>

#include "core/base/text.hpp"
#include "core/source/language.hpp"
#include "jit/project/kernels.hpp"
#include "jit/session_state.hpp"

namespace ktune {

using namespace detail;

namespace {

using Kind = Parameter::Kind;

std::string in_quotes(const std::string& text) {
  return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string as_key(std::string name) {
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  return name;
}

std::string commented(const std::string& text) {
  std::string lines;
  for (const std::string& line : split(text, '\n')) lines += "# " + line + '\n';
  return lines;
}

/// Guesses that the first integer parameters are the extents of the range.
std::vector<std::string> guess_extents(const Signature& kernel) {
  std::vector<std::string> extents;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind == Kind::value && is_integer(parameter.type.scalar) &&
        parameter.type.size >= 4 && parameter.type.size == size_of(parameter.type.scalar) &&
        !parameter.name.empty() && extents.size() < kernel.dimensions) {
      extents.push_back(parameter.name);
    }
  }
  return extents;
}

/// Empty if a manifest cannot give it.
std::string guess_argument(const Parameter& parameter, const std::vector<std::string>& extents,
                           const std::string& count) {
  const Scalar scalar = parameter.type.scalar;
  if (parameter.name.empty() || parameter.kind == Kind::handle) return {};
  if (parameter.kind == Kind::local) return "{ local = \"block_size_x * block_size_y\" }";
  if (parameter.kind == Kind::buffer) {
    return fmt::format("{{ count = {}{} }}", in_quotes(count),
                       parameter.type.size == 0 ? ", type = \"float\""
                       : is_integer(scalar)     ? ", fill = { min = 0, max = 100 }"
                                                : "");
  }
  if (scalar == Scalar::other || parameter.type.size != size_of(scalar)) return {};
  if (contains(extents, parameter.name)) return in_quotes(parameter.name);
  return is_floating(scalar) ? "0.5" : "1";
}

/// Whether the kernel may have an `extern __shared__` array, which a launch must size.
bool may_use_dynamic_shared(const Definition& definition, const Signature& kernel) {
  return kernel.cooperates &&
         std::ranges::any_of(definition.sources->files, [](const SourceFile& file) {
           return std::ranges::any_of(split(file.text, '\n'), [](const std::string& line) {
             const auto has = [&](const char* word) {
               return line.find(word) != std::string::npos;
             };
             return (has("extern") && has("__shared__")) || has("HIP_DYNAMIC_SHARED");
           });
         });
}

std::string launch_keys(const std::string& name, const Definition& file, const Signature& kernel) {
  std::vector<std::string> extents = guess_extents(kernel);
  const bool guarded = !extents.empty();
  if (!guarded) extents.emplace_back("items");
  const int extent = std::array{1 << 20, 1 << 10, 1 << 7}.at(kernel.dimensions - 1);
  std::vector<std::string> sizes;
  sizes.reserve(extents.size());
  for (const std::string& each : extents) sizes.push_back(fmt::format("{} = {}", each, extent));
  std::vector<std::string> range = extents;
  range.resize(kernel.dimensions, extents.back());

  std::string text =
      fmt::format("sizes = [{{ {} }}]\nrange = [\"{}\"]\n", join(sizes), join(range, "\", \""));
  if (!guarded) text += "exact = true  # No parameter looks like a bound.\n";
  if (may_use_dynamic_shared(file, kernel)) {
    text +=
        "shared = \"8 * block_size_x * block_size_y\"  # Bytes of `extern __shared__` memory.\n";
  }
  text += fmt::format("\n[kernel.{}.args]\n", name);
  for (const Parameter& parameter : kernel.parameters) {
    const std::string value = guess_argument(parameter, extents, join(range, " * "));
    if (value.empty()) {
      return fmt::format("# A manifest cannot give its {} {}, so tune it with Function::tune.\n",
                         parameter.spelling, parameter.name);
    }
    text += fmt::format("{} = {}\n",
                        is_identifier(parameter.name) ? parameter.name : in_quotes(parameter.name),
                        value);
  }
  return text;
}

std::string table_for(const std::string& name, const std::string& source, const Definition& file,
                      const Signature& kernel) {
  std::string text = fmt::format("[kernel.{}]\nsource = {}\n", name, in_quotes(source));
  if (kernel.is_template) {
    return commented(fmt::format(
        "{} is a template. Choose its arguments, and remove the comment marks.\n{}entry = {}\n{}",
        kernel.name, text, in_quotes(kernel.name + "<float>"), launch_keys(name, file, kernel)));
  }
  if (name != kernel.name) text += fmt::format("entry = {}\n", in_quotes(kernel.name));
  return text + launch_keys(name, file, kernel);
}

}  // namespace

std::string draft_manifest(const Session& session, const Project& project) {
  if (project.paths.size() != 1) throw InputError("a manifest is written for one folder");
  if (!fs::is_directory(project.paths.front()))
    throw InputError(fmt::format("{}: no such folder", project.paths.front().string()));
  const fs::path folder = absolute_path(project.paths.front());
  Project searched = project;
  if (searched.include.empty() && fs::is_directory(folder / "include"))
    searched.include.push_back(folder / "include");

  std::string text =
      "# The sizes and arguments below are guesses from the kernels' signatures. Check them before "
      "tuning.\n";
  std::vector<std::string> items;
  items.reserve(searched.include.size());
  for (const fs::path& path : searched.include)
    items.push_back(in_quotes(absolute_path(path).lexically_relative(folder)));
  if (!items.empty()) text += fmt::format("include = [{}]\n", join(items));
  items.clear();
  for (const auto& [name, value] : project.defines) {
    const bool is_text = std::holds_alternative<std::string>(value.variant());
    items.push_back(fmt::format("{} = {}", is_identifier(name) ? name : in_quotes(name),
                                is_text ? in_quotes(value.text()) : value.text()));
  }
  if (!items.empty()) text += fmt::format("defines = {{ {} }}\n", join(items));

  Resolver& resolver = resolver_of(session);
  std::vector<std::string> taken;
  for (const ProjectSource& source : collect(searched, resolver.settings().jobs)) {
    if (!source.error.empty()) text += '\n' + commented(source.error);
    if (!source.whole || !may_have_kernels(*source.whole)) continue;
    const fs::path relative = source.whole->origin.lexically_relative(folder);
    for (const Signature& kernel : read_signatures(resolver.toolchain(), source.whole)) {
      if (kernel.is_overloaded) continue;
      std::string name = as_key(kernel.name);
      if (contains(taken, name)) name = as_key(relative.string() + '_' + name);
      while (contains(taken, name)) name += '_';
      taken.push_back(name);
      text += '\n' + table_for(name, relative, *source.whole, kernel);
    }
  }
  if (taken.empty())
    throw InputError(
        fmt::format("{} has no kernels in .cu, .hip or .cl files", project.paths.front().string()));
  return text;
}

}  // namespace ktune
