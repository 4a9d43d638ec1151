#include <algorithm>
#include <ktune/detail/units.hpp>

#include "core/work/manifest/npy.hpp"
#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"
#include "tuner/job/arguments.hpp"
#include "tuner/job/contents.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

std::string file_bytes(const fs::path& file, Scalar scalar, bool raw) {
  if (raw) return read_file(file).bytes;
  const NpyArray array = read_npy(file);
  if (scalar != Scalar::other && array.scalar != scalar) {
    throw InputError(fmt::format("{} holds {}, and the kernel takes {}", file.string(),
                                 describe({array.scalar, 0}), describe({scalar, 0})));
  }
  return {reinterpret_cast<const char*>(array.data.data()), array.data.size()};
}

/// A kernel's names, and an element's index `i`.
class ElementScope : public Scope {
 public:
  explicit ElementScope(const Scope& outer) : outer_(outer) {}
  const Value* find(std::string_view name) const override {
    return name == "i" ? &index : outer_.find(name);
  }

  Value index;

 private:
  const Scope& outer_;
};

/// A scalar that the manifest does not list takes the size of its name.
std::string size_as_bytes(const Job& job, const JobArgument& argument) {
  const Values sizes = job.problem.to_size(job.definition->rules).named;
  if (argument.kind != Kind::value || !sizes.contains(argument.name)) {
    if (job.definition->is_from_t1()) throw InputError("KernelSpecification.Arguments lacks it");
    throw InputError(fmt::format("`args` lacks it; add {} = {}", argument.name,
                                 argument.kind == Kind::value   ? "VALUE"
                                 : argument.kind == Kind::local ? "{ local = COUNT }"
                                                                : "{ count = COUNT }"));
  }
  return to_bytes(sizes.at(argument.name), argument.type.scalar);
}

/// Makes a job's contents, and digests what they were made from.
class Filler {
 public:
  Filler(Job& job, const ShapedConfigs& configs, const DeviceInfo& device)
      : job_(job), candidates_(configs), device_(device) {}

  std::string first_contents(JobArgument& argument, const ArgumentOptions& options,
                             const ArgumentRule& rule) {
    const Scalar scalar = argument.type.scalar;
    const bool counted = argument.count_formula != nullptr;
    if (!counted && options.fill_file.empty()) throw InputError("it needs a `count`");
    const std::uint64_t needed = counted ? most_bytes(job_, argument, candidates_) : 0;
    check_room(argument, needed);
    job_.data = hash_values(job_.data, options.name, options.fill_min, options.fill_max,
                            options.fill_formula.text);
    if (!options.fill_file.empty()) {
      std::string contents = file_bytes(options.fill_file, scalar, options.raw_files);
      job_.data = hash_values(job_.data, hash_bytes(contents));
      if (contents.size() < needed) {
        throw InputError(
            fmt::format("{} has {} elements, and `count` asks for {}", options.fill_file.string(),
                        contents.size() / argument.type.size, needed / argument.type.size));
      }
      if (counted) contents.resize(needed);
      argument.bytes = contents.size();
      return contents;
    }
    if (rule.fill) return generate(*rule.fill, scalar, needed);
    std::string contents(needed, '\0');
    const std::uint64_t seed = hash_bytes(options.name).low;
    if (options.fill_min && scalar == Scalar::other && *options.fill_min != Value(0)) {
      throw InputError("to fill a structure with numbers, give their `type`");
    }
    if (options.fill_min && options.fill_max) {
      fill_random(contents, scalar, *options.fill_min, *options.fill_max, seed);
    } else if (options.fill_min) {
      fill_constant(contents, scalar, *options.fill_min);
    } else {
      fill_plainly(contents, argument, seed);
    }
    return contents;
  }

  void expect(JobArgument& argument, const ArgumentOptions& options, const ArgumentRule& rule) {
    const Scalar scalar = argument.type.scalar;
    if (!options.expect.empty())
      argument.expected = file_bytes(options.expect, scalar, options.raw_files);
    if (rule.expect)
      argument.expected = generate(*rule.expect, scalar, job_.storages.back().size());
    if (argument.expected) job_.data = hash_values(job_.data, hash_bytes(*argument.expected));
  }

  void add_variable(const ArgumentOptions& options, const ArgumentRule& rule) {
    const Definition& definition = *job_.definition;
    const Expression one("1", "");
    if (options.type.empty()) return;  // It only says how the variable is compared.
    JobArgument variable{{options.name},
                         type_named(options.type).value_or(Type()),
                         options.place.empty() ? definition.place : options.place};
    variable.count_formula = rule.count ? &*rule.count : options.fill_file.empty() ? &one : nullptr;
    if (definition.sources->may_name(options.name)) {
      job_.variables[options.name] =
          about(variable, [&] { return first_contents(variable, options, rule); });
    } else if (std::ranges::find(definition.options.args, options.name, &ArgumentOptions::name) ==
               definition.options.args.end()) {
      throw InputError(fmt::format("{}: {} has no variable \"{}\"", variable.place, definition.file,
                                   options.name));
    }
  }

 private:
  void check_room(const JobArgument& argument, std::uint64_t needed) const {
    std::uint64_t taken = 0;
    for (const std::string& storage : job_.storages) taken += storage.size();
    if (needed <= device_.max_allocation_bytes && needed + taken <= device_.memory_bytes) return;
    throw DeviceError(fmt::format(
        "{}: the argument {}: cannot allocate {} on {} ({}): it has {} of memory, and "
        "allows {} in one piece",
        argument.place, argument.name, format_bytes(needed), device_.id, device_.name,
        format_bytes(device_.memory_bytes), format_bytes(device_.max_allocation_bytes)));
  }

  std::string generate(const Expression& element, Scalar scalar, std::uint64_t bytes) const {
    const Values no_config;
    const Bindings bindings(*job_.definition, no_config, job_.problem);
    ElementScope scope(bindings);
    std::string contents(bytes, '\0');
    const std::size_t step = element.names().empty() ? bytes : std::max(1U, size_of(scalar));
    for (std::size_t at = 0; at + step <= bytes && step != 0; at += step) {
      scope.index = at / step;
      fill_constant(std::span(contents).subspan(at, step), scalar, element.evaluate(scope));
    }
    return contents;
  }

  Job& job_;
  const ShapedConfigs& candidates_;
  const DeviceInfo& device_;
};

}  // namespace

Job job_from_manifest(const DefinitionPtr& definition, const Signature& signature,
                      const Problem& problem, const ShapedConfigs& configs,
                      const DeviceInfo& device, Filling filling) {
  Job job{definition, problem};
  const std::vector<int> listed = match_arguments(*definition, signature);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    JobArgument argument = describe_argument(*definition, signature, i, listed[i]);
    about(argument, [&] {
      if (argument.kind == Kind::value &&
          (argument.type.size == 0 || argument.type.size != size_of(argument.type.scalar))) {
        throw InputError(
            fmt::format("a manifest cannot give a value of type {}; use Function::tune",
                        signature.parameters[i].spelling));
      }
      const bool given = argument.kind == Kind::buffer ? listed[i] >= 0
                                                       : argument.value_formula != nullptr ||
                                                             argument.count_formula != nullptr;
      if (!given) argument.value = size_as_bytes(job, argument);
    });
    job.arguments.push_back(std::move(argument));
  }
  job.bind(configs.at(0));  // A wrong scalar is found before gigabytes are filled.

  Filler filler(job, configs, device);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    JobArgument& argument = job.arguments[i];
    if (argument.kind != Kind::buffer || definition->options.args[listed[i]].null) continue;
    const ArgumentOptions& options = definition->options.args[listed[i]];
    const ArgumentRule& rule = definition->rules.args[listed[i]];
    argument.storage = static_cast<std::int32_t>(job.storages.size());
    about(argument, [&] {
      job.storages.push_back(filler.first_contents(argument, options, rule));
      filler.expect(argument, options, rule);
    });
  }
  // Expected results go with the data that they were made from.
  if (filling == Filling::bold && !has_expect(*definition)) {
    // An author's own tolerance need not leave room for terms that cancel. Probes try the signs.
    const bool has_tolerance = std::ranges::any_of(
        job.arguments, [](const JobArgument& each) { return each.check.rtol || each.check.atol; });
    const std::uint64_t indices = safe_indices(job, job.bind(configs.at(0)));
    for (std::size_t i = 0; i < listed.size(); ++i) {
      const JobArgument& argument = job.arguments[i];
      if (argument.storage < 0 || (has_tolerance && is_floating(argument.check.scalar))) continue;
      const ArgumentOptions& options = definition->options.args[listed[i]];
      if (!options.fill_min && options.fill_file.empty() && options.fill_formula.empty() &&
          fill_boldly(job.storages[argument.storage], argument, indices))
        job.is_bold = true;
    }
  }
  for (std::size_t i = 0; i < definition->options.variables.size(); ++i)
    filler.add_variable(definition->options.variables[i], definition->rules.variables[i]);
  return job;
}

}  // namespace ktune::detail
