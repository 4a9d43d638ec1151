#include "compile/attempt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "compile/diagnosis.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/manifest/collect.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

constexpr int most_alias_rounds = 32;

bool is_launchable(const Signature& signature) {
  return !signature.is_template && !signature.is_overloaded;
}

std::vector<Macro> macros_for(const Definition& definition, const CompileInputs& inputs) {
  Values values = inputs.macros;
  if (inputs.precision) {
    // A source learns its precision from KTUNE_PRECISION_SINGLE and the like.
    values.erase(std::string(precision_variant));
    std::string name(to_string(*inputs.precision));
    for (char& c : name) c = c == '_' ? c : static_cast<char>(c - 'a' + 'A');
    values["KTUNE_PRECISION_" + name] = 1;
  }
  for (const std::string& name : inputs.asked) values[name];
  const KernelOptions& options = definition.options;
  const std::string arguments =
      definition.entry.substr(std::min(definition.entry.find('<'), definition.entry.size()));
  std::vector<Macro> macros;
  for (const auto& [name, value] : values) {
    const auto among = [&, &wanted = name](const std::vector<Choice>& choices) {
      const auto found = std::ranges::find(choices, wanted, &Choice::name);
      return found == choices.end() ? 0 : found->values.size();
    };
    const std::size_t count = among(options.tune) + among(options.variants);
    Macro& macro = macros.emplace_back(Macro{name, value.text()});
    const bool is_ktunes = is_built_in_parameter(name) || contains(grid_macros, name);
    macro.varies = count > 1 || is_ktunes;
    macro.is_implied = count == 0 && is_ktunes;
    macro.is_argument = has_word(arguments, name);
    macro.has_other_use = definition.has_use_outside_source(name);
    // Files for Kernel Tuner list their constants as parameters.
    macro.is_needed =
        count > (options.dialect == Dialect::kernel_tuner ? 1U : 0U) && !macro.has_other_use;
    macro.is_asked = contains(inputs.asked, name);
  }
  return macros;
}

/// Whether each worker can expect several binaries of the source.
bool has_many_binaries(const Definition& definition, std::size_t jobs) {
  double count = contains(definition.mentions.block, true) ? 4 : 1;
  for (const auto* choices : {&definition.options.variants, &definition.options.tune}) {
    for (const Choice& choice : *choices) {
      if (!is_built_in_parameter(choice.name)) count *= static_cast<double>(choice.values.size());
    }
  }
  return count > static_cast<double>(jobs);
}

}  // namespace

void CompileAttempt::read() {
  inspect({});
  for (int round = 0; round < most_alias_rounds && follow_computed_includes(); ++round) inspect({});
}

Binary CompileAttempt::build() {
  // Only now is it known which headers an #include MACRO leads to.
  if (!sources_.aliases.empty() && !target_.specific.empty() &&
      sources_.has_any(target_.specific_words))
    throw NeedsSpecificTarget(failure_summary(definition_, target_),
                              "error: it needs " + target_.specific);
  if (sources_.on_disk() && sources_.mentions.computed_test)
    return build_uncached("it tests for a header that a macro names, with __has_include");
  if (has_conflicting_aliases())
    return build_uncached("its computed includes reach different files by one name");
  try {
    return call_compiler();
  } catch (const CompilerLost&) {
    throw;
  } catch (const CompileError&) {
    // The compiler may have expanded an #include MACRO to something else than Clang did.
    if (!sources_.on_disk() || !lacks_header_) throw;
    return build_uncached("it has an #include MACRO that ktune cannot follow");
  }
}

/// Lets the compiler search the user's folders itself.
Binary CompileAttempt::build_uncached(const char* reason) {
  sources_ = *definition_.sources;
  std::vector<std::string> folders;
  for (const SourceFile& file : sources_.files) {
    if (!file.path.empty())
      add_once(folders, (sources_.current_folder / file.path).parent_path().string());
  }
  for (const fs::path& folder : sources_.include)
    add_once(folders, (sources_.current_folder / folder).string());
  plan_.may_stop = false;
  inspect(std::move(folders));
  Binary binary = call_compiler();
  binary.uncacheable = reason;
  return binary;
}

CompilerSettings CompileAttempt::compiler() const {
  const bool is_remote = context_.toolchain.is_remote();
  if (plan_.is_second && is_remote &&
      context_.toolchain.second_compiler(target_).identity !=
          context_.own_toolchain.second_compiler(target_).identity)
    throw NeedsRankZero();
  return {target_.name,
          plan_.is_second,
          plan_.is_second
              ? context_.toolchain.second_compiler(target_).path
              : (is_remote ? context_.toolchain.target(target_.id) : target_).compiler_path,
          inputs_.flags,
          inputs_.precision == Precision::fast,
          is_translated_ && inputs_.precision != Precision::fast};
}

CompilerEnvironment CompileAttempt::environment() {
  if (is_translated_) return {};
  if (target_.backend == nullptr || target_.backend->table().describe_environment == nullptr ||
      (!plan_.is_second && target_.compiler.empty()))
    return {.predefines = target_.predefines};
  return in_plugin([&] {
    return *context_.toolchain.environment(*target_.backend, {compiler(), inputs_.language},
                                           context_.waiting);
  });
}

void CompileAttempt::inspect(std::vector<std::string> folders) {
  request_ = {};
  request_.environment = environment();
  request_.macros = macros_for(definition_, inputs_);
  request_.translates = is_translated_;
  request_.precision = inputs_.precision;
  if (context_.reads_launches) request_.launched = definition_.entry;
  request_.is_for_second_compiler = plan_.is_second;
  request_.stops_at_missing_header = plan_.may_stop;
  request_.repeats = inputs_.compiles() && has_many_binaries(definition_, context_.jobs);
  for (const std::string& instance : inputs_.instances) {
    request_.entry = instance;
    if (contains(instance, '<')) request_.instances.push_back(instance);
  }
  for (const std::string& flag : inputs_.flags) {
    if (contains(std::array{"-cl-std=CL2.0", "-cl-std=CL3.0"}, flag))
      request_.opencl_standard = flag;
  }
  try {
    Unit& unit = request_.unit = render(sources_, inputs_.language);
    unit.include_folders = std::move(folders);
    fill_in_unroll_factors(unit, inputs_.macros, inputs_.unroll_factors);
    if (is_worth_reading_ahead()) read_ahead();
    inspection_ = context_.toolchain.call(nullptr, request_, context_.waiting);
  } catch (const WorkerLost& lost) {
    throw CompilerLost("Clang could not read " + definition_.file, lost.what(), lost.timed_out());
  } catch (const PluginFailure& failure) {
    if (failure.code() == KTUNE_ERROR_INVALID)
      throw InputError(translate_log(sources_, failure.what()));
    if (failure.code() != KTUNE_ERROR_COMPILE) throw;
    throw CompileError(definition_.file + " cannot be read",
                       translate_log(sources_, failure.what()));
  }
}

bool CompileAttempt::is_worth_reading_ahead() const {
  const std::string& source = request_.unit.source;
  return plan_.reads_ahead && !is_translated_ && !reading_ahead_.joinable() &&
         target_.backend->table().read_ahead != nullptr && !context_.toolchain.is_remote() &&
         context_.toolchain.busy() + 1 < context_.jobs &&
         source.find("#include") != std::string::npos && source.find("<<<") == std::string::npos;
}

/// A library's headers take Clang as long as they take the compiler, so both read them at once.
void CompileAttempt::read_ahead() {
  request_.guesses = true;
  inspection_ = context_.toolchain.call(nullptr, request_, context_.waiting);
  request_.guesses = false;
  if (inspection_.preamble_size == 0) return;
  ReadAhead request{request_to_compile()};
  request.compile.unit.source.resize(request.compile.preamble_size);
  reading_ahead_ = std::jthread([this, ahead = std::move(request)] {
    try {
      context_.toolchain.call(target_.backend, ahead);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the compile will say it.
    }
  });
}

/// Returns whether that brought in new files.
bool CompileAttempt::follow_computed_includes() {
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
  const std::size_t known = sources_.aliases.size();
  sources_ = follow_aliases(*definition_.sources, aliases);
  return std::ranges::any_of(sources_.aliases | std::views::drop(known),
                             [](const Alias& alias) { return alias.file >= 0; });
}

bool CompileAttempt::has_conflicting_aliases() const {
  std::map<std::string, std::int32_t> files;
  return std::ranges::any_of(sources_.aliases, [&](const Alias& alias) {
    return alias.spelling.starts_with('/') ||
           files.emplace(alias.spelling, alias.file).first->second != alias.file;
  });
}

bool CompileAttempt::is_entry(const Signature& kernel) const {
  return is_launchable(kernel) && !inspection_.translation.refusals.contains(kernel.name) &&
         (!is_plain(inputs_.language) || names_kernel(inputs_.instances.at(0), "", kernel.name));
}

/// Turns a plugin's failure into one that says what was being compiled.
template <class Call>
std::invoke_result_t<Call> CompileAttempt::in_plugin(const Call& call) {
  const std::string summary = failure_summary(definition_, target_);
  try {
    return call();
  } catch (const WorkerLost& lost) {
    throw CompilerLost(summary, lost.what(), lost.timed_out());
  } catch (const PluginFailure& failure) {
    constexpr int faults_of_source[] = {KTUNE_ERROR_COMPILE, KTUNE_ERROR_INVALID,
                                        KTUNE_ERROR_UNSUPPORTED, KTUNE_ERROR_SPECIFIC_TARGET};
    if (!contains(faults_of_source, failure.code())) {
      throw PluginFailure(failure.code(),
                          fmt::format("cannot compile {} for {}: {}", definition_.file, target_.id,
                                      failure.what()));
    }
    const Diagnosis diagnosis = diagnose(definition_, translate_log(sources_, failure.what()),
                                         inspection_, way_to_whole_programs());
    error_count_ = diagnosis.error_count;
    lacks_header_ = diagnosis.lacks_header;
    if (failure.code() == KTUNE_ERROR_SPECIFIC_TARGET)
      throw NeedsSpecificTarget(summary, diagnosis.text);
    throw CompileError(summary, diagnosis.text);
  }
}

/// What the user can do about host code, where the compiler in use cannot take it.
std::string CompileAttempt::way_to_whole_programs() const {
  if (is_plain(inputs_.language) || inputs_.language == Language::opencl ||
      needs_lowering(inputs_.language, target_.backend->table()))
    return {};
  if (!has_second_compiler(target_) || !is_native(definition_, *target_.backend)) {
    const Target* usual = usual_target_for(context_.own_toolchain, definition_);
    return fmt::format(
        "the {} back end cannot take it. {} its host code inside #ifndef {}",
        target_.backend->name(),
        usual == nullptr ? "Put" : "Build it with --target " + usual->id + ", or put",
        inputs_.language == Language::hip ? "__HIPCC_RTC__" : "__CUDACC_RTC__");
  }
  if (plan_.is_second) return {};
  if (!inputs_.compiler.empty())
    return fmt::format("it needs {}, but `compiler` is {}",
                       target_.backend->table().compiler_names[1], inputs_.compiler);
  return context_.own_toolchain.second_compiler(target_).identity.empty()
             ? fmt::format("it needs {}, which was not found: {}",
                           target_.backend->table().compiler_names[1],
                           context_.own_toolchain.second_compiler(target_).remedy)
             : "";
}

Compile CompileAttempt::request_to_compile() {
  Compile request{request_.unit,
                  compiler(),
                  {},
                  inputs_.max_registers,
                  inspection_.macros_size,
                  inspection_.preamble_size,
                  request_.repeats};
  request.unit.source = inspection_.source;
  std::vector<UnitFile>& headers = request.unit.headers;
  for (const UnitFile& changed : inspection_.changed_headers) {
    const auto old = std::ranges::find(headers, changed.name, &UnitFile::name);
    (old == headers.end() ? headers.emplace_back() : *old) = changed;
  }
  if (is_translated_) {
    request.unit = {Language::cuda, inspection_.translation.text};
    request.macros_size = request.preamble_size = 0;
  }
  std::ranges::copy_if(inspection_.kernels, std::back_inserter(request.kernels),
                       [&](const Signature& kernel) { return is_entry(kernel); });
  return request;
}

std::string CompileAttempt::lower(Compile& request) {
  Lower asked{
      {request.unit, *context_.toolchain.environment(
                         *target_.backend, {compiler(), request.unit.language}, context_.waiting)}};
  for (const Signature& kernel : request.kernels) asked.kernels.push_back(request.name_of(kernel));
  Lowering lowering = context_.toolchain.call(nullptr, asked, context_.waiting);
  request.unit.source = std::move(lowering.source);
  request.macros_size = request.preamble_size = 0;
  request.loops = std::move(lowering.loops);
  request.lowered = std::move(lowering.kernels);
  return std::move(lowering.failure);
}

Binary CompileAttempt::call_compiler() {
  if (!plan_.is_second && !inspection_.foreign_layout.empty()) {
    throw CompileError(
        failure_summary(definition_, target_),
        fmt::format("error: {} takes a std::tuple, or a structure with a std::complex, which {} "
                    "would lay out otherwise than the host\nnote: so {}",
                    inspection_.foreign_layout, target_.backend->table().compiler_names[0],
                    way_to_whole_programs()));
  }
  const Translation& translation = inspection_.translation;
  if (!translation.errors.empty())
    in_plugin([&] { throw PluginFailure(KTUNE_ERROR_COMPILE, translation.errors); });
  Binary binary;
  note_embedded_files(binary);
  Compile request = request_to_compile();
  const std::size_t inspected = request.kernels.size();
  // The compiler explains best why an instance cannot be made.
  for (const std::string& instance : request_.instances) {
    if (std::ranges::count(request.kernels, instance, &Signature::name) == 0)
      request.kernels.push_back({instance});
  }
  request.expressions = inspection_.expressions;
  if (reading_ahead_.joinable()) reading_ahead_.join();
  Compiled compiled = in_plugin([&] {
    const std::string failure =
        needs_lowering(inputs_.language, target_.backend->table()) ? lower(request) : "";
    Compiled made = context_.toolchain.call(target_.backend, request, context_.waiting);
    if (!failure.empty()) throw PluginFailure(KTUNE_ERROR_COMPILE, failure);
    return made;
  });

  binary.code = std::move(compiled.code);
  binary.log = trim(compiled.log);
  binary.kernels = std::move(compiled.kernels);
  binary.kernels.resize(inspected);
  for (const Signature& kernel : inspection_.kernels) {
    if (!is_entry(kernel)) binary.kernels.push_back({kernel});
    if (translation.refusals.contains(kernel.name))
      binary.kernels.back().refusal = translation.refusals.at(kernel.name);
  }
  for (std::string& path : compiled.system_files) binary.system_files.push_back({std::move(path)});
  return finished(std::move(binary));
}

/// Before the compiler reads them, so that an edit meanwhile makes the binary a miss.
void CompileAttempt::note_embedded_files(Binary& binary) const {
  if (!inspection_.embedded_files.empty() && context_.toolchain.is_remote()) throw NeedsRankZero();
  for (const std::string& path : inspection_.embedded_files) {
    if (path.starts_with('/')) {
      binary.embedded_files.push_back({path});
    } else {
      binary.uncacheable = "its assembly reads a file that it does not name by an absolute path";
    }
  }
  if (context_.files != nullptr) context_.files->record(binary.embedded_files);
}

Binary CompileAttempt::finished(Binary binary) const {
  binary.is_read_in_full = true;
  binary.by_second_compiler = plan_.is_second;
  binary.aliases = sources_.aliases;
  binary.synonyms = inspection_.synonyms;
  std::vector<std::uint32_t>& headers = binary.headers_read.emplace();
  for (const std::string& name : inspection_.headers_read)
    headers.push_back(file_behind(sources_, name));
  if (!binary.aliases.empty()) binary.resolved = sources_.digest;
  binary.build_index();
  return binary;
}

}  // namespace ktune::detail
