#include "project/program/kernel_capture.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/system/elf.hpp"
#include "base/text.hpp"
#include "compile/compilation.hpp"
#include "compile/header_use.hpp"
#include "core/work/manifest/writer.hpp"
#include "core/work/source/language.hpp"
#include "project/program/gather_facts.hpp"
#include "project/program/inferred_options.hpp"
#include "project/program/launch_data.hpp"
#include "project/program/screening.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_units = 6;
constexpr int most_missing_headers = 16;

/// That file only mentions the kernel.
struct NotDefined : Error {
  using Error::Error;
};

/// 0 if the binary does not tell.
std::uint64_t code_bytes_of(const Build& build) {
  const std::string& code = build.obtained.binary->code;
  if (!plugin::Elf::has_magic(code)) return 0;
  const std::vector<plugin::Elf::Symbol> symbols = plugin::Elf(code).symbols(".symtab");
  const auto own = std::ranges::find(symbols, build.kernel->symbol, &plugin::Elf::Symbol::name);
  return own == symbols.end() ? 0 : own->entry.st_size;
}

/// The two next caps below at which more warps fit, and one that lets the compiler take more.
std::vector<Value> register_caps(std::int64_t registers) {
  constexpr std::int64_t steps[] = {32, 40, 48, 64, 80, 96, 128, 168, 255};
  const auto* const above = std::ranges::lower_bound(steps, registers);
  std::vector<Value> caps{0};
  caps.insert(caps.end(), above - std::min<std::ptrdiff_t>(above - steps, 2), above);
  if (const auto* roomy = std::ranges::lower_bound(steps, 2 * registers);
      registers >= 24 && roomy != std::end(steps))
    caps.emplace_back(*roomy);
  return caps;
}

/// One kernel, taken to come from one file.
class UnitCapture {
 public:
  UnitCapture(const CaptureContext& context, const WatchedKernel& kernel,
              const StoredLaunch& launch, ProgramUnit unit, TuningDevice& device)
      : context_(context),
        kernel_(kernel),
        launch_(launch),
        unit_(std::move(unit)),
        device_(device) {}

  /// Returns whether the source can have made that launch. `namers` are all that name the kernel.
  bool infer(std::span<const ProgramUnit> namers) {
    read(namers);
    device_.warm_up();
    capture_ = typed_capture(*plain_definition(), signature_, launch_);
    capture_.cache_config = kernel_.cache_config < cache_configs.size() ? kernel_.cache_config : 0;
    model_ =
        infer_model(kernel_.name, reading_, signature_, launch_, capture_, unit_.flags.defines);
    return !model_.is_contradicted;
  }

  ProgramFacts run(ProgramKernel& result) {
    list_neighbours(model_);
    if (logs(Level::debug))
      log(Level::debug, "before any trial, " + kernel_table(table_name(), model_.entry(), {place()},
                                                            definition_of(model_)->options));
    build();
    fit_capture(*builds_->definition(), model_, capture_);
    screen_parameters(model_, *proven_replay(), std::bind_front(&UnitCapture::definition_of, this),
                      context_.services.settings.jobs);
    return write(result);
  }

  /// "src/blur.cu:12", once it has been read.
  std::string place() const {
    return reading_.kernel.file.empty()
               ? unit_.sources->display(unit_.sources->main().name)
               : fmt::format("{}:{}", whole_.sources->display(reading_.kernel.file),
                             reading_.kernel.line);
  }

 private:
  std::string table_name() const {
    const auto is_namesake = [&](const WatchedKernel& other) {
      return other.bare_name() == kernel_.bare_name();
    };
    if (std::ranges::count_if(context_.program.kernels, is_namesake) == 1)
      return kernel_.bare_name();
    std::string name = kernel_.name;
    std::ranges::replace_if(name, std::not_fn(is_word_character), ' ');
    return join(split(name, ' '), "_");
  }

  KernelSpec spec_for(const ProgramUnit& unit, std::string entry) const {
    KernelOptions options{.include = unit.sources->include, .defines = unit.flags.defines};
    if (const std::optional<Language> language = language_of(unit_.file);
        !language || is_plain(*language))
      options.language = Language::cuda;
    if (!unit_.flags.options.empty()) options.options[launch_.backend] = unit_.flags.options;
    if (const char* whole_programs = backend_named(launch_.backend).table().compiler_names[1])
      options.compiler = {whole_programs};
    return read_spec({{unit_.file}}, table_name(), std::move(entry), std::move(options),
                     unit.sources);
  }

  DefinitionPtr plain_definition() const { return define(spec_for(unit_, kernel_.name)); }

  DefinitionPtr definition_of(const LaunchModel& model) const {
    KernelSpec spec = spec_for(unit_, model.entry());
    spec.options = with_launch(std::move(spec.options), model, signature_, launch_, capture_);
    return define(std::move(spec));
  }

  /// Host code is read as the program's own compiler saw it, wherever the kernel is replayed.
  const Target& target_to_read_for() const {
    Toolchain& toolchain = context_.services.toolchain;
    const Target* usual = context_.device.backend == launch_.backend
                              ? nullptr
                              : usual_target_for(toolchain, *plain_definition());
    return usual != nullptr ? *usual : toolchain.target(context_.device.targets.front());
  }

  void read(std::span<const ProgramUnit> namers) {
    Inspection inspection;
    for (int round = 0; round < most_missing_headers; ++round) {
      inspection =
          inspect_launches(context_.services.toolchain, *plain_definition(), target_to_read_for());
      const std::string& missing = inspection.missing_header;
      const fs::path folder =
          missing.empty()
              ? fs::path()
              : context_.tree.folder_with(missing.substr(1, missing.size() - 2), unit_.file);
      if (folder.empty() || contains(unit_.flags.include, folder)) break;
      unit_.flags.include.push_back(folder);
      unit_.read();
    }
    const auto own = std::ranges::find_if(inspection.kernels, [&](const Signature& each) {
      return each.name == kernel_.name && !each.is_template;
    });
    if (!inspection.missing_header.empty())
      throw CompileError(place() + " does not compile",
                         fmt::format("the header {} is not found. Give its folder with -I",
                                     inspection.missing_header));
    if (own == inspection.kernels.end()) throw NotDefined(place());
    if (own->is_overloaded)
      throw Error(fmt::format(
          "{} has several kernels of that name, and ktune cannot tell them apart", place()));
    if (unit_.sources->on_disk()) throw Error(place() + " has a header that a macro names");
    signature_ = *own;
    whole_ = with_launchers(unit_, kernel_.bare_name(), namers);
    if (!whole_.later_files.empty())
      inspection = inspect_launches(context_.services.toolchain,
                                    *define(spec_for(whole_, kernel_.name)), target_to_read_for());
    reading_ = decode<LaunchReading>(inspection.launch_reading);
  }

  std::unique_ptr<KernelBuilds> builds_for(const DefinitionPtr& definition) const {
    Services& services = context_.services;
    return std::make_unique<KernelBuilds>(services.resolver, services.toolchain, definition,
                                          Destination(context_.device), Purpose::trial);
  }

  /// Where no build says how the program was compiled, the size of its code shows whether that was
  /// with the one option that is common and changes much.
  void build() {
    const std::string& likely = context_.interception.likely_option;
    const bool can_compare = launch_.code_bytes != 0 && context_.device.backend == launch_.backend;
    std::vector<DefinitionPtr> definitions{definition_of(model_)};
    if (can_compare && !unit_.has_known_flags && !likely.empty()) {
      unit_.flags.options.push_back(likely);
      definitions.push_back(definition_of(model_));
    }
    std::vector<std::unique_ptr<KernelBuilds>> all(definitions.size());
    parallel_for(all.size(), all.size(),
                 [&](std::size_t i) { all[i] = builds_for(definitions[i]); });
    const auto distance = [&](const std::unique_ptr<KernelBuilds>& builds) {
      return std::abs(static_cast<double>(code_bytes_of(builds->first())) /
                          static_cast<double>(std::max<std::uint64_t>(launch_.code_bytes, 1)) -
                      1);
    };
    const auto nearest = std::ranges::min_element(all, {}, distance);
    if (all.size() > 1 && nearest == all.begin()) unit_.flags.options.pop_back();
    if (nearest != all.begin())
      model_.notes.push_back(
          fmt::format("it is built with {}, since its code in the program suggests that", likely));
    constexpr double alike = 0.1;
    if (can_compare && distance(*nearest) > alike) {
      model_.notes.push_back(
          fmt::format("its code has {} bytes here and {} in the program, which was built with "
                      "other options or for another device. Its gain there may differ",
                      code_bytes_of((*nearest)->first()), launch_.code_bytes));
    }
    builds_ = std::move(*nearest);
  }

  std::unique_ptr<Replay> proven_replay() {
    const auto check = [&](Replay& each) {
      try {
        return each.check(each.usual());
      } catch (const UselessResults&) {
        throw Error(
            fmt::format("the launch that was stored gives nothing but NaN, zeros or what was "
                        "there, so it cannot be checked. Try a later one, as with --kernel '{}@10'",
                        kernel_.name));
      } catch (const UnsuitableData& error) {
        throw OtherSource(error.what());
      }
    };
    auto replay = std::make_unique<Replay>(*builds_, device_, capture_);
    const Replay::Verdict verdict = check(*replay);
    if (verdict.status == Trial::Status::ok) return replay;
    replay.reset();
    if (verdict.status != Trial::Status::wrong_result) throw OtherSource(verdict.reason);
    capture_.expected.clear();
    capture_.expected_variables.clear();
    Replay alone(*builds_, device_, std::move(capture_));
    for (int round = 0; round < 3; ++round) {
      if (const Replay::Verdict again = check(alone); again.status != Trial::Status::ok)
        throw Error(fmt::format(
            "it does not repeat its own results ({}), so no other configuration can be checked",
            again.reason));
    }
    throw OtherSource("rebuilt, it gives other results than in the program (" + verdict.reason +
                      ')');
  }

  void add_search_limits(KernelOptions& options) const {
    // A cap in the source would apply to all its instances.
    const bool is_capped = signature_.max_threads != 0 || reading_.has_other_instances ||
                           std::ranges::any_of(unit_.flags.options, [](const std::string& each) {
                             return each.find("regcount") != std::string::npos;
                           });
    std::vector<Value> caps = register_caps(builds_->first().resources.registers);
    // With more registers, another launch's block might no longer fit.
    if (reading_.sites.size() > 1 ||
        std::ranges::any_of(kernel_.samples,
                            [&](const LaunchSample& each) { return each.block != launch_.block; }))
      std::erase_if(caps, [&](const Value& cap) {
        return cap.integer() > std::max<std::int64_t>(64, builds_->first().resources.registers);
      });
    if (context_.device.limits.has_register_cap && !is_capped && caps.size() > 1)
      options.tune.push_back({std::string(register_cap_name), caps});
    // A compiler of whole programs takes seconds for each binary.
    constexpr double most_binaries = 48;
    double binaries = 1;
    for (const Choice& choice : options.tune)
      binaries *=
          contains(block_names, choice.name) ? 1 : static_cast<double>(choice.values.size());
    if (binaries > most_binaries) options.budget = 100;
  }

  ProgramFacts write(ProgramKernel& result) {
    KernelSpec spec = *definition_of(model_);
    add_search_limits(spec.options);
    const DefinitionPtr definition = define(std::move(spec));
    fit_capture(*definition, model_, capture_);
    ProgramFacts facts = gather_facts(context_.tree, unit_, whole_, reading_, model_);
    facts.share = result.share;
    const auto is_like_it = [&](const LaunchSample& each) {
      return each.grid == launch_.grid && each.block == launch_.block;
    };
    if (kernel_.graph_launches == 0 && std::ranges::all_of(kernel_.samples, is_like_it))
      facts.launch_ms = kernel_.time_ms / static_cast<double>(kernel_.launches);
    capture_.launches = quantities_in(*plain_definition(), signature_, kernel_.samples, launch_,
                                      capture_.size.range);
    capture_.program = encode(facts);

    HeaderUse use;
    use.add(compile_inputs(*builds_->definition(), builds_->first().macros,
                           *builds_->first().obtained.target),
            *builds_->first().obtained.binary);
    KernelSpec stored = *definition;
    stored.sources = use.trimmed(context_.services.toolchain, *definition);
    const fs::path path = capture_folder() / capture_name(*definition, capture_);
    write_capture(path, stored, capture_);
    result.capture = path.lexically_proximate(fs::current_path());
    result.source = place();
    result.notes = facts.notes;
    return facts;
  }

  const CaptureContext& context_;
  const WatchedKernel& kernel_;
  const StoredLaunch& launch_;
  ProgramUnit unit_;
  ProgramUnit whole_;  ///< With the files that launch the kernel. `reading_` is of this.
  TuningDevice& device_;
  Signature signature_;
  LaunchReading reading_;
  Capture capture_;
  LaunchModel model_;
  std::unique_ptr<KernelBuilds> builds_;
};

}  // namespace

ProgramFacts capture_kernel(const CaptureContext& context, const WatchedKernel& kernel,
                            ProgramKernel& result) {
  const StoredLaunch launch = read_stored_launch(kernel.stored);
  TuningDevice device(context.services.settings, context.services.ranks.own(), context.device);
  const std::vector<ProgramUnit> namers = context.tree.units_for(kernel, context.program.kernels);
  std::vector<ProgramUnit> units = namers;
  units.resize(std::min(units.size(), most_units));
  std::string failure;  // Of the likeliest file that has failed.
  std::vector<std::string> mentions;
  const std::size_t count = units.size();
  for (std::size_t i = 0; i < units.size(); ++i) {
    UnitCapture capture(context, kernel, launch, units[i], device);
    try {
      // An older copy may have the same kernel, so a file with other launches comes last.
      if (!capture.infer(namers) && i < count && i + 1 < units.size()) {
        units.push_back(units[i]);
        continue;
      }
      return capture.run(result);
    } catch (const NotDefined& file) {
      mentions.emplace_back(file.what());
    } catch (const OtherSource& error) {
      if (failure.empty())
        failure = fmt::format(
            "the source at {} is stale, or needs other -D or -I: {}. Build the program again if it "
            "has been edited",
            capture.place(), error.what());
    } catch (const CompileError& error) {
      if (failure.empty()) failure = error.what();
    }
  }
  if (!failure.empty()) throw Error(failure);
  throw Error(fmt::format(
      "no source under {} defines it{}",
      context.tree.folder().lexically_proximate(fs::current_path()).string(),
      mentions.empty()
          ? ". Give the folder with --from, unless it is a library's"
          : fmt::format(", though it is named in {}. Does that need a -D?", join(mentions))));
}

}  // namespace ktune::detail
