#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ktune/project.hpp>
#include <numeric>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/diagnosis.hpp"
#include "compile/kernel_builds.hpp"
#include "core/work/arguments/flat_parameters.hpp"
#include "core/work/manifest/writer.hpp"
#include "core/work/source/language.hpp"
#include "jit/session_state.hpp"
#include "project/kernels.hpp"

namespace ktune {

using namespace detail;

namespace {

using Kind = Parameter::Kind;

std::string as_key(std::string name) {
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  return name;
}

std::string commented(const std::string& text) {
  std::string lines;
  for (const std::string& line : split(text, '\n')) lines += "# " + line + '\n';
  return lines;
}

/// Those that a manifest gives one by one, which are the fields in place of a structure.
std::vector<FlatParameter> given_parameters(const Signature& kernel) {
  std::vector<FlatParameter> parameters = flat_parameters(kernel);
  std::erase_if(parameters, [](const FlatParameter& each) { return each.has_fields; });
  return parameters;
}

/// The parameters that bound the axes, or else the first integers, as a guess.
std::vector<std::string> guess_extents(const Signature& kernel) {
  std::vector<FlatParameter> integers = given_parameters(kernel);
  std::erase_if(integers, [](const FlatParameter& each) {
    return !each.is_one_number() || !is_integer(each.type.scalar) || each.type.size < 4 ||
           !is_identifier(each.own_name());
  });
  std::vector<std::string> extents;
  for (std::size_t axis = 0; axis < kernel.dimensions; ++axis) {
    const auto bound = std::ranges::find_if(integers, [&](const FlatParameter& each) {
      return (each.uses & Parameter::bounds_x << axis) != 0 && !contains(extents, each.own_name());
    });
    if (bound != integers.end()) extents.emplace_back(bound->own_name());
  }
  if (extents.size() == kernel.dimensions) return extents;
  extents.clear();
  for (const FlatParameter& parameter : integers) {
    if (extents.size() < kernel.dimensions) add_once(extents, std::string(parameter.own_name()));
  }
  return extents;
}

/// Empty if there is no guess.
std::string guess_argument(const Signature& kernel, const FlatParameter& parameter,
                           const std::vector<std::string>& extents, const std::string& count) {
  const Scalar scalar = parameter.type.scalar;
  if (parameter.name.empty() || parameter.kind == Kind::handle || parameter.is_bit_field) return {};
  if (parameter.describes == FlatParameter::Describes::texture)
    return "{ texture = { shape = [1024], type = \"float\" } }  # To be corrected.";
  if (parameter.describes != FlatParameter::Describes::nothing)
    return "{ tensor_map = { shape = [1024, 1024], box = [32, 32], type = \"float\" } }  # To be "
           "corrected.";
  if (parameter.kind == Kind::buffer && holds_addresses(kernel, element_layout(kernel, parameter)))
    return "{ count = 1 }  # It holds pointers: say with `each` what they lead to.";
  if (parameter.kind == Kind::local) return "{ local = \"block_size_x * block_size_y\" }";
  if (parameter.kind == Kind::buffer) {
    return fmt::format("{{ count = {}{} }}", toml_string(count),
                       parameter.type.size == 0 ? ", type = \"float\""
                       : is_integer(scalar)     ? ", fill = { min = 0, max = 100 }"
                                                : "");
  }
  if (scalar == Scalar::other) return "0";
  if (contains(extents, parameter.own_name()))
    return toml_string(std::string(parameter.own_name()));
  return is_floating(scalar) ? "0.5" : "1";
}

/// The block is written only where the source's own launch gives it. Whatever else the source shows
/// is read at each launch, and so follows an edit.
std::string block_key(const Signature& kernel) {
  if (OpenNeeds(kernel, {{true, true, true}}).is_doubtful)
    return fmt::format("# block = [...]  # It cannot be launched without this: {}.\n",
                       kernel.block.doubt);
  if (kernel.launches.empty() || kernel.launches.front().constant_block[0] == 0) return {};
  const SourceLaunch& launch = kernel.launches.front();
  std::vector<std::string> block;
  block.reserve(launch.constant_block.size());
  for (const std::uint32_t size : launch.constant_block) block.push_back(std::to_string(size));
  while (block.size() > kernel.dimensions && block.back() == "1") block.pop_back();
  return fmt::format("block = [{}]  # As line {} launches it. The kernel may count on that.\n",
                     join(block), launch.line);
}

std::string launch_keys(const std::string& name, const Signature& kernel) {
  std::vector<std::string> extents = guess_extents(kernel);
  if (extents.empty()) extents.emplace_back("items");
  std::uint64_t extent = std::array{1 << 20, 1 << 10, 1 << 7}.at(kernel.dimensions - 1);
  const Block block = suiting_block(kernel.dimensions == 1   ? Block(256)
                                    : kernel.dimensions == 2 ? Block(16, 16)
                                                             : Block(8, 8, 4),
                                    OpenNeeds(kernel, {{true, true, true}}));
  if (contains(kernel.unguarded, true)) {
    const std::uint64_t whole = std::lcm(block.x, std::lcm(block.y, block.z));
    extent = std::max(whole, extent - extent % whole);
  }
  if (kernel.block.is_single[0]) extent = block.x;
  std::vector<std::string> sizes;
  sizes.reserve(extents.size());
  for (const std::string& each : extents) sizes.push_back(fmt::format("{} = {}", each, extent));
  std::vector<std::string> range = extents;
  range.resize(kernel.dimensions, extents.back());

  std::string text =
      fmt::format("sizes = [{{ {} }}]\nrange = [\"{}\"]\n", join(sizes), join(range, "\", \""));
  text += block_key(kernel);
  if (kernel.uses_dynamic_shared) {
    text +=
        "shared = \"8 * block_size_x * block_size_y\"  # Bytes of `extern __shared__` memory.\n";
  }
  text += fmt::format("\n[kernel.{}.args]\n", name);
  for (const FlatParameter& parameter : given_parameters(kernel)) {
    const std::string value = guess_argument(kernel, parameter, extents, join(range, " * "));
    if (value.empty()) {
      return fmt::format("# A manifest cannot give its {} {}, so tune it with Function::tune.\n",
                         parameter.spelling, parameter.name);
    }
    text += fmt::format("{} = {}\n", toml_key(parameter.name), value);
  }
  return text;
}

std::string table_for(const std::string& name, const std::string& source, const Signature& kernel) {
  std::string text = fmt::format("[kernel.{}]\nsource = {}\n", name, toml_string(source));
  if (kernel.is_template) {
    return commented(fmt::format(
        "{} is a template. Choose its arguments, and remove the comment marks.\n{}entry = {}\n{}",
        kernel.name, text, toml_string(kernel.name + "<float>"), launch_keys(name, kernel)));
  }
  if (name != kernel.name) text += fmt::format("entry = {}\n", toml_string(kernel.name));
  return text + launch_keys(name, kernel);
}

/// Where a source is tried: on its language's own back end, or else on the first that takes it.
std::optional<Destination> place_to_try(Toolchain& toolchain, const Definition& definition) {
  if (const Target* usual = usual_target_for(toolchain, definition)) return Destination(usual->id);
  for (const Backend* backend : backends()) {
    try {
      if (reason_to_skip(definition, *backend).empty())
        return Destination(toolchain.devices(*backend).front());
    } catch (const DeviceError&) {
      continue;  // It has no device.
    }
  }
  return std::nullopt;
}

struct Findings {
  std::vector<Signature> kernels;
  std::string failure;  ///< Why it does not build.
};

Findings try_source(Resolver& resolver, Toolchain& toolchain, const ProjectSource& source) {
  Findings found{.failure = source.error};
  if (!source.whole || !may_have_kernels(*source.whole)) return found;
  try {
    found.kernels = read_signatures(toolchain, source.whole);
    if (const std::optional<Destination> place = place_to_try(toolchain, *source.whole))
      resolver.get(*source.whole, first_macros(source.whole, place->limits()), place->targets,
                   Purpose::build);
  } catch (const CompileError& error) {
    const std::size_t hint = error.log().rfind("\nnote: ");
    found.failure = fmt::format("{} does not build: {}{}", source.file, first_error(error.log()),
                                hint == std::string::npos ? "" : error.log().substr(hint));
  } catch (const Miss&) {  // NOLINT(bugprone-empty-catch): nothing may be compiled to find out.
  }
  return found;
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
    items.push_back(toml_string(absolute_path(path).lexically_relative(folder)));
  if (!items.empty()) text += fmt::format("include = [{}]\n", join(items));
  if (!project.defines.empty()) text += fmt::format("defines = {}\n", toml_table(project.defines));

  Services& services = services_of(session);
  std::vector<std::string> taken;
  const std::vector<ProjectSource> sources = collect(searched, services.settings.jobs);
  std::vector<Findings> findings(sources.size());
  parallel_for(sources.size(), services.settings.jobs, [&](std::size_t i) {
    findings[i] = try_source(services.resolver, services.toolchain, sources[i]);
  });
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto& [kernels, failure] = findings[i];
    if (!failure.empty()) {
      text += '\n' + commented(failure);
      log(Level::warning, failure);
    }
    for (const Signature& kernel : kernels) {
      const auto is_instance = [&](const Signature& other) {
        return other.name.starts_with(kernel.name + '<');
      };
      if (kernel.is_overloaded || (kernel.is_template && std::ranges::any_of(kernels, is_instance)))
        continue;
      const fs::path relative = sources[i].whole->origin.lexically_relative(folder);
      std::string name = as_key(kernel.name);
      if (contains(taken, name)) name = as_key(relative.string() + '_' + name);
      while (contains(taken, name)) name += '_';
      taken.push_back(name);
      text += '\n' + table_for(name, relative, kernel);
    }
  }
  if (taken.empty())
    throw InputError(
        fmt::format("{} has no kernels in .cu, .hip or .cl files", project.paths.front().string()));
  return text;
}

}  // namespace ktune
