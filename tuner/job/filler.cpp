#include "tuner/job/filler.hpp"

#include <algorithm>
#include <ktune/detail/units.hpp>

#include "core/work/manifest/npy.hpp"
#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"
#include "tuner/job/arguments.hpp"
#include "tuner/job/contents.hpp"

namespace ktune::detail {
namespace {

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

}  // namespace

std::string Filler::first_contents(JobArgument& argument, const ArgumentOptions& options,
                                   const ArgumentRule& rule, std::uint64_t least) {
  const Scalar scalar = argument.type.scalar;
  const bool counted = argument.count_formula != nullptr || least != 0;
  if (!counted && options.fill_file.empty()) throw InputError("it needs a `count`");
  const std::uint64_t needed =
      argument.count_formula != nullptr ? most_bytes(job_, argument, candidates_) : least;
  check_room(argument, needed);
  job_.data = hash_values(job_.data, options.name, options.fill_min, options.fill_max,
                          options.fill_formula.text);
  if (!options.fill_file.empty()) {
    std::string contents = file_bytes(options.fill_file, scalar, options.raw_files);
    job_.data = hash_values(job_.data, hash_bytes(contents));
    if (contents.size() < needed) {
      throw InputError(fmt::format("{} has {} elements, and `count` asks for {}",
                                   options.fill_file.string(), contents.size() / argument.type.size,
                                   needed / argument.type.size));
    }
    if (counted) contents.resize(needed);
    argument.bytes = contents.size();
    return contents;
  }
  if (rule.fill) return generate(*rule.fill, scalar, needed);
  std::string contents(needed, '\0');
  const std::uint64_t seed = hash_bytes(options.position ? options.name : argument.name).low;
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

void Filler::expect(JobArgument& argument, const ArgumentOptions& options,
                    const ArgumentRule& rule) {
  const Scalar scalar = argument.type.scalar;
  if (!options.expect.empty())
    argument.expected = file_bytes(options.expect, scalar, options.raw_files);
  if (rule.expect) argument.expected = generate(*rule.expect, scalar, job_.storages.back().size());
  if (argument.expected) job_.data = hash_values(job_.data, hash_bytes(*argument.expected));
}

void Filler::add_variable(const ArgumentOptions& options, const ArgumentRule& rule) {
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

void Filler::check_room(const JobArgument& argument, std::uint64_t needed) const {
  std::uint64_t taken = 0;
  for (const std::string& storage : job_.storages) taken += storage.size();
  if (needed <= device_.max_allocation_bytes && needed + taken <= device_.memory_bytes) return;
  throw DeviceError(
      fmt::format("{}: the argument {}: cannot allocate {} on {} ({}): it has {} of memory, and "
                  "allows {} in one piece",
                  argument.place, argument.name, format_bytes(needed), device_.id, device_.name,
                  format_bytes(device_.memory_bytes), format_bytes(device_.max_allocation_bytes)));
}

std::string Filler::generate(const Expression& element, Scalar scalar, std::uint64_t bytes) const {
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

}  // namespace ktune::detail
