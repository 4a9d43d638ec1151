#include "cache/compile/binary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/kernel/precisions.hpp"
#include "core/manifest/collect.hpp"
#include "core/source/language.hpp"
#include "core/source/unit.hpp"
#include "core/translate/opencl/opencl.hpp"
#include "core/translate/precision/precision.hpp"

namespace ktune::detail {
namespace {

constexpr int most_alias_rounds = 32;

bool is_launchable(const Signature& signature) {
  return !signature.is_template && !signature.is_overloaded;
}

/// The manifest line that would mend a common failure, where the log tells.
std::string hint_for(std::string_view log, bool for_t1) {
  const auto says = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(
        phrases, [&](auto phrase) { return log.find(phrase) != std::string_view::npos; });
  };
  if (says({"not allowed in JIT mode", "\"iostream\"", "'iostream'", "\"vector\"", "'vector'"})) {
    return "\nnote: host code cannot be compiled at run time. Put it inside "
           "#if !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)" +
           std::string(for_t1 ? "" : ", or list the file under `exclude` in ktune.toml");
  }
  if (says({"No such file or directory", "cannot open source file", "could not open source file",
            "file not found"})) {
    if (for_t1)
      return "\nnote: if the header is in another folder, add -IFOLDER to CompilerOptions";
    return "\nnote: if the header is in another folder, add include = [\"FOLDER\"] to ktune.toml";
  }
  if (says({"is undefined", "undeclared", "was not declared", "unknown type name"})) {
    if (for_t1) return "\nnote: if that name is a macro, add -DNAME=VALUE to CompilerOptions";
    return "\nnote: if that name is a macro that the application supplies, add "
           "defines = { NAME = VALUE } to ktune.toml; if another file must come first, list both "
           "in the kernel's `source`";
  }
  return {};
}

/// A source learns its precision from KTUNE_PRECISION_SINGLE and the like.
Values macros_of(const Recipe& recipe) {
  Values macros = recipe.macros;
  if (!recipe.precision) return macros;
  macros.erase(std::string(precision_variant));
  std::string name(to_string(*recipe.precision));
  for (char& c : name) c = c == '_' ? c : static_cast<char>(c - 'a' + 'A');
  macros["KTUNE_PRECISION_" + name] = 1;
  return macros;
}

InspectRequest unit_for(const Sources& sources, const Recipe& recipe,
                        const std::string& predefines) {
  Unit unit = render(sources, macros_of(recipe), recipe.guarded);
  fill_in_unroll_factors(unit, recipe.macros, recipe.unroll_factors);
  InspectRequest request{recipe.language,
                         fmt::format("#define __KTUNE_LANGUAGE__ {}\n{}",
                                     static_cast<int>(recipe.language), predefines),
                         std::move(unit.source), std::move(unit.headers)};
  for (const std::string& instance : recipe.instances) {
    if (instance.find('<') != std::string::npos) request.instances.push_back(instance);
  }
  if (recipe.precision) convert_precision(request, *recipe.precision);
  return request;
}

class Compilation {
 public:
  Compilation(Toolchain& toolchain, const Definition& definition, const Recipe& recipe,
              const Target& target, const std::function<void()>& waiting)
      : toolchain_(toolchain),
        definition_(definition),
        recipe_(recipe),
        target_(target),
        waiting_(waiting),
        sources_(*definition.sources) {}

  std::vector<Signature> signatures() {
    inspect({});
    for (int round = 0; round < most_alias_rounds && follow_computed_includes(); ++round)
      inspect({});
    return inspection_.kernels;
  }

  Binary run() {
    if (sources_.on_disk() && sources_.mentions.computed_test) {
      return run_uncached("it tests for a header that a macro names, with __has_include");
    }
    signatures();
    if (has_conflicting_aliases()) {
      return run_uncached("its computed includes reach different files by one name");
    }
    try {
      return build();
    } catch (const CompilerLost&) {
      throw;
    } catch (const CompileError&) {
      if (!sources_.on_disk()) throw;
      // The compiler may have expanded an #include MACRO to something else than libclang did.
      return run_uncached("it has an #include MACRO that ktune cannot follow");
    }
  }

 private:
  /// Lets the compiler search the user's folders itself.
  Binary run_uncached(const char* reason) {
    sources_ = *definition_.sources;
    std::vector<std::string> folders;
    for (const SourceFile& file : sources_.files) {
      if (!file.path.empty())
        add_once(folders, (sources_.current_folder / file.path).parent_path().string());
    }
    for (const fs::path& folder : sources_.include)
      add_once(folders, (sources_.current_folder / folder).string());
    inspect(std::move(folders));
    Binary binary = build();
    binary.uncacheable = reason;
    return binary;
  }

  void inspect(std::vector<std::string> folders) {
    try {
      unit_ = unit_for(sources_, recipe_, predefines_for(recipe_.language, target_));
      unit_.include_folders = std::move(folders);
      inspection_ = toolchain_.call(nullptr, Inspect{unit_}, waiting_);
    } catch (const WorkerLost& lost) {
      throw CompilerLost("libclang could not read " + definition_.file, lost.what(),
                         lost.timed_out());
    } catch (const PluginFailure& failure) {
      if (failure.code() != KTUNE_ERROR_COMPILE) throw;
      throw CompileError(definition_.file + " cannot be read",
                         translate_log(sources_, failure.what()));
    }
  }

  /// Returns whether that brought in new files.
  bool follow_computed_includes() {
    if (!sources_.on_disk()) return false;
    std::vector<Alias> aliases = sources_.aliases;
    for (const ComputedInclude& include : inspection_.computed_includes) {
      const std::uint32_t includer = file_behind(sources_, include.includer);
      if (std::ranges::none_of(aliases, [&](const Alias& alias) {
            return alias.includer == includer && alias.spelling == include.spelling;
          })) {
        aliases.push_back({includer, include.spelling});
      }
    }
    if (aliases.size() == sources_.aliases.size()) return false;
    sources_ = follow_aliases(*definition_.sources, aliases);
    return true;
  }

  bool has_conflicting_aliases() const {
    std::map<std::string, std::int32_t> files;
    return std::ranges::any_of(sources_.aliases, [&](const Alias& alias) {
      return alias.spelling.starts_with('/') ||
             files.emplace(alias.spelling, alias.file).first->second != alias.file;
    });
  }

  std::vector<Signature> entries() const {
    std::vector<Signature> wanted;
    for (const Signature& kernel : inspection_.kernels) {
      const bool needed =
          !is_plain(recipe_.language) || names_kernel(recipe_.instances.at(0), "", kernel.name);
      if (needed && is_launchable(kernel)) wanted.push_back(kernel);
    }
    return wanted;
  }

  Binary build() const {
    const std::string summary = failure_summary(definition_, target_);
    Compile request{unit_,     target_.name,          recipe_.flags,
                    entries(), recipe_.max_registers, recipe_.precision == Precision::fast};
    if (recipe_.precision)
      request.unit.source.insert(0, precision_prelude(unit_, *recipe_.precision));
    const std::size_t inspected = request.kernels.size();
    // The compiler explains best why an instance cannot be made.
    for (const std::string& instance : recipe_.instances) {
      if (instance.find('<') != std::string::npos &&
          std::ranges::find(request.kernels, instance, &Signature::name) == request.kernels.end()) {
        request.kernels.push_back({instance});
      }
    }
    Compiled compiled;
    try {
      compiled = toolchain_.call(target_.backend, request, waiting_);
    } catch (const WorkerLost& lost) {
      throw CompilerLost(summary, lost.what(), lost.timed_out());
    } catch (const PluginFailure& failure) {
      if (failure.code() != KTUNE_ERROR_COMPILE && failure.code() != KTUNE_ERROR_INVALID &&
          failure.code() != KTUNE_ERROR_UNSUPPORTED) {
        throw PluginFailure(failure.code(),
                            fmt::format("cannot compile {} for {}: {}", definition_.file,
                                        target_.id, failure.what()));
      }
      const std::string log = translate_log(sources_, failure.what());
      throw CompileError(summary, log + hint_for(log, definition_.is_from_t1()));
    }

    Binary binary{std::move(compiled.code), std::string(trim(compiled.log)),
                  std::move(compiled.kernels)};
    binary.kernels.resize(inspected);
    for (const Signature& kernel : inspection_.kernels) {
      if (std::ranges::find(request.kernels, kernel.name, &Signature::name) ==
          request.kernels.end()) {
        binary.kernels.push_back({kernel});
      }
    }
    for (std::string& path : compiled.system_files)
      binary.system_files.push_back({std::move(path)});
    binary.aliases = sources_.aliases;
    if (!binary.aliases.empty()) binary.resolved = sources_.digest;
    return binary;
  }

  Toolchain& toolchain_;
  const Definition& definition_;
  const Recipe& recipe_;
  const Target& target_;
  const std::function<void()>& waiting_;
  Sources sources_;
  InspectRequest unit_;
  Inspection inspection_;
};

}  // namespace

const CompiledKernel& Binary::kernel(const Definition& definition, const std::string& entry) const {
  std::vector<const CompiledKernel*> matches;
  for (const CompiledKernel& candidate : kernels) {
    if (candidate.signature.name == entry && !candidate.symbol.empty()) return candidate;
    if (names_kernel(entry, "", candidate.signature.name)) matches.push_back(&candidate);
  }
  std::vector<std::string> names;
  const auto fail = [&](const std::string& cause) {
    const std::string place = definition.place_of("entry");
    const bool has_table = place != definition.file && place.find(':') != std::string::npos;
    return InputError(
        fmt::format("{}{} {}", has_table ? place + ": " : "", definition.file, cause));
  };
  if (matches.empty()) {
    for (const CompiledKernel& candidate : kernels) add_once(names, candidate.signature.name);
    throw fail(fmt::format("has no kernel \"{}\"{}", entry, suggest(entry, names)));
  }
  const Signature& first = matches.front()->signature;
  if (first.is_template) {
    throw fail(
        fmt::format("has the template {0}; name an instance, such as \"{0}<float>\"", entry));
  }
  if (first.is_overloaded)
    throw fail(fmt::format("has several functions called {}; rename one", entry));
  if (matches.size() > 1) {
    for (const CompiledKernel* match : matches) names.push_back(match->signature.name);
    throw fail(
        fmt::format("has more than one \"{}\", so the name is ambiguous: {}", entry, join(names)));
  }
  return *matches.front();
}

std::string predefines_for(Language language, const Target& target) {
  return target.backend != nullptr && needs_translation(language, target.backend->table())
             ? std::string(translator_predefines())
             : target.predefines;
}

bool is_native(const Definition& definition, const Backend& backend) {
  return (backend.table().native_languages & static_cast<std::uint32_t>(definition.language)) != 0;
}

std::string failure_summary(const Definition& definition, const Target& target) {
  return fmt::format("{} does not compile for {}", definition.file, target.id);
}

std::vector<Signature> inspect_only(Toolchain& toolchain, const Definition& definition,
                                    const Values& tuned, const std::string& predefines) {
  const Target target{{.predefines = predefines}};
  return Compilation(toolchain, definition, make_recipe(definition, tuned, target), target, {})
      .signatures();
}

Binary compile(Toolchain& toolchain, const Definition& definition, const Recipe& recipe,
               const Target& target, const std::function<void()>& waiting) {
  return Compilation(toolchain, definition, recipe, target, waiting).run();
}

}  // namespace ktune::detail
