// Gives a job the arguments of a manifest: values, buffers, and the buffers that those lead to.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/job/arguments.hpp"
#include "tuner/job/contents.hpp"
#include "tuner/job/filler.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

constexpr std::size_t most_listed_buffers = 4096;

class ManifestArguments {
 public:
  ManifestArguments(Job& job, const ShapedConfigs& configs, const DeviceInfo& device,
                    const Job* step)
      : job_(job),
        definition_(*job.definition),
        signature_(*job.kernels.front().signature),
        parameters_(job.kernels.front().parameters),
        parts_(match_element_parts(definition_, signature_)),
        sizes_(job.problem.to_size(definition_.rules).named),
        configs_(configs),
        step_(step),
        filler_(job, configs, device) {}

  void fill(Filling filling) {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      JobArgument& argument =
          job_.arguments.emplace_back(describe_argument(definition_, signature_, parameters_[i]));
      about(argument, [&] { set_value(argument, i); });
    }
    job_.bind(configs_.at(0));  // A wrong scalar is found before gigabytes are filled.
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (job_.arguments[i].kind == Kind::buffer && parameters_[i].same_as < 0)
        about(job_.arguments[i], [&] { add_buffer(i, parameters_[i]); });
    }
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (parameters_[i].same_as >= 0) about(job_.arguments[i], [&] { take_from_other(i); });
    }
    // Expected results go with the data that they were made from.
    const bool is_bold = filling == Filling::bold && !has_expect(definition_);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as elements lead to further buffers.
    for (std::size_t n = 0; n < own_.size(); ++n) {
      const auto [index, parameter] = own_[n];
      if (is_bold) embolden(job_.arguments[index], parameter);
      about(JobArgument(job_.arguments[index]), [&] { fill_elements(index, parameter); });
    }
    for (std::size_t i = 0; i < definition_.options.variables.size(); ++i)
      filler_.add_variable(definition_.options.variables[i], definition_.rules.variables[i]);
  }

 private:
  const JobArgument* step_buffer_for(const FlatParameter& parameter) const {
    if (step_ == nullptr || parameter.kind != Kind::buffer) return nullptr;
    const auto found = std::ranges::find(step_->arguments, buffer_named_by(definition_, parameter),
                                         &JobArgument::name);
    return found == step_->arguments.end() ? nullptr : &*found;
  }

  bool has_parts(const std::string& buffer) const {
    return std::ranges::count(parts_, buffer, &ArgumentPart::buffer) != 0;
  }

  [[noreturn]] void lacks(const FlatParameter& parameter) const {
    if (definition_.is_from_t1()) throw InputError("KernelSpecification.Arguments lacks it");
    if (parameter.is_bit_field)
      throw InputError("a manifest cannot give a bit-field; use Function::tune");
    const bool is_table = parameter.describes != FlatParameter::Describes::nothing;
    throw InputError(fmt::format("`args` lacks it; add {} = {}", parameter.name,
                                 is_table
                                     ? (parameter.describes == FlatParameter::Describes::texture
                                            ? "{ texture = { ... } }"
                                            : "{ tensor_map = { ... } }")
                                 : parameter.kind == Kind::value ? "VALUE"
                                 : parameter.kind == Kind::local ? "{ local = COUNT }"
                                                                 : "{ count = COUNT }"));
  }

  void set_value(JobArgument& argument, std::size_t index) const {
    const FlatParameter& parameter = parameters_[index];
    if (parameter.kind == Kind::value && parameter.type.size == 0 && !parameter.is_bit_field)
      throw InputError(fmt::format("a manifest cannot give a value of type {}; use Function::tune",
                                   parameter.spelling));
    const bool is_zeroed = parameter.place.holder >= 0 &&
                           job_.arguments[parameter.place.holder].value_formula != nullptr;
    if (argument.value_formula != nullptr ||
        (parameter.kind == Kind::local && argument.count_formula != nullptr))
      return;
    if (parameter.has_fields || is_given_in_parts(parameters_, index) ||
        (is_zeroed && parameter.listed < 0)) {
      argument.kind = Kind::value;
      argument.value.assign(parameter.place.size, '\0');
    } else if (const auto size = sizes_.find(parameter.own_name());
               parameter.is_one_number() && size != sizes_.end()) {
      argument.value = to_bytes(size->second, argument.type.scalar);
    } else if (parameter.kind != Kind::buffer ||
               (parameter.listed < 0 && !has_parts(parameter.name) &&
                step_buffer_for(parameter) == nullptr)) {
      lacks(parameter);
    }
  }

  /// How much of its buffer a descriptor reaches, in any configuration that it suits.
  std::uint64_t described_bytes(const FlatParameter& parameter) const {
    std::uint64_t most = 0;
    for (std::size_t i = 0; i < configs_.count; ++i) {
      const ShapedConfig shaped = configs_.at(i);
      try {
        most =
            std::max(most, descriptor_for(definition_, parameter,
                                          {definition_, shaped.config, job_.problem, shaped.shape})
                               .bytes());
      } catch (const InputError&) {
        if (most == 0 && i + 1 == configs_.count) throw;
      }
    }
    return most;
  }

  void add_buffer(std::size_t index, const FlatParameter& parameter) {
    JobArgument& argument = job_.arguments[index];
    const ArgumentOptions one_element{.name = parameter.name};
    const ArgumentRule no_rule;
    const ArgumentOptions& options =
        parameter.listed < 0 ? one_element : definition_.options.args[parameter.listed];
    const ArgumentRule& rule =
        parameter.listed < 0 ? no_rule : definition_.rules.args[parameter.listed];
    if (options.null) return;
    if (const JobArgument* shared = step_buffer_for(parameter)) {
      argument.storage = shared->storage;
      return;
    }
    if (!options.buffer.empty())
      throw InputError(fmt::format("its `buffer`, \"{}\", is no other argument, {}", options.buffer,
                                   step_ == nullptr ? "and a step's buffers serve only that step"
                                                    : "nor one of the step's `buffers`"));
    const std::uint64_t least = parameter.has_recipe   ? described_bytes(parameter)
                                : parameter.listed < 0 ? argument.type.size
                                                       : 0;
    argument.storage = static_cast<std::int32_t>(job_.storages.size());
    argument.bytes =
        job_.storages.emplace_back(filler_.first_contents(argument, options, rule, least)).size();
    check_covers(argument, least);
    filler_.expect(argument, options, rule);
    own_.emplace_back(index, parameter);
  }

  void check_covers(const JobArgument& buffer, std::uint64_t described) const {
    if (buffer.storage >= 0 && job_.storages[buffer.storage].size() < described)
      throw InputError(fmt::format("it describes {} bytes, and {} has {}", described, buffer.name,
                                   job_.storages[buffer.storage].size()));
  }

  void take_from_other(std::size_t index) {
    const FlatParameter& parameter = parameters_[index];
    const JobArgument& other = job_.arguments[parameter.same_as];
    if (parameter.has_recipe) return check_covers(other, described_bytes(parameter));
    if (parameters_[parameter.same_as].same_as >= 0)
      throw InputError(fmt::format("its `buffer`, \"{}\", itself names another", other.name));
    JobArgument& argument = job_.arguments[index];
    argument.storage = other.storage;
    argument.bytes = other.storage < 0 ? 0 : job_.storages[other.storage].size();
    argument.count_formula = nullptr;
  }

  void embolden(const JobArgument& argument, const FlatParameter& parameter) {
    // An author's own tolerance need not leave room for terms that cancel. Probes try the signs.
    const auto has_tolerance = [](const JobArgument& each) {
      return each.check.rtol || each.check.atol;
    };
    if (parameter.listed < 0 ||
        (is_floating(argument.check.scalar) && std::ranges::any_of(job_.arguments, has_tolerance)))
      return;
    const ArgumentOptions& options = definition_.options.args[parameter.listed];
    if (options.fill_min || !options.fill_file.empty() || !options.fill_formula.empty() ||
        has_parts(parameter.name))
      return;
    if (!indices_) indices_ = safe_indices(job_, job_.bind(configs_.at(0)));
    if (fill_boldly(job_.storages[argument.storage], argument, *indices_)) job_.is_bold = true;
  }

  /// Gives each element of a buffer what the manifest says of its parts.
  void fill_elements(std::size_t index, const FlatParameter& buffer) {
    const std::uint32_t element = element_layout(signature_, buffer);
    if (buffer.has_recipe || element >= signature_.layouts.size()) return;
    const bool are_pointers = signature_.layouts[element].kind == Layout::Kind::pointer &&
                              (buffer.uses & Parameter::reads) != 0;
    if (!has_parts(buffer.name) && !are_pointers) return;
    std::vector<FlatParameter> parts =
        fields_of(signature_, element, element_name(signature_, buffer));
    for (const ArgumentPart& listed : parts_) {
      if (listed.buffer != buffer.name) continue;
      std::erase_if(parts, [&](const FlatParameter& part) {
        return part.place == listed.place && part.listed < 0;
      });
      parts.push_back(listed);
    }
    const std::size_t size = signature_.layouts[element].type.size;
    const std::size_t count = job_.arguments[index].bytes / std::max<std::size_t>(size, 1);
    for (const FlatParameter& part : parts) {
      const JobArgument described = describe_argument(definition_, signature_, part);
      about(described, [&] {
        if (part.kind == Kind::buffer)
          return link_elements(index, count, size, part,
                               std::string_view(part.name).substr(buffer.name.size()));
        const auto named = sizes_.find(part.own_name());
        const Values no_config;
        if (described.value_formula == nullptr && (named == sizes_.end() || !part.is_one_number()))
          return;
        const std::string bytes = value_bytes(
            described.value_formula != nullptr
                ? described.value_formula->evaluate(Bindings(definition_, no_config, job_.problem))
                : named->second,
            part.type);
        for (std::size_t i = 0; i < count; ++i)
          job_.storages[job_.arguments[index].storage].replace(i * size + part.place.offset,
                                                               bytes.size(), bytes);
      });
    }
  }

  void link_elements(std::size_t holder, std::size_t count, std::size_t size,
                     const FlatParameter& pointer, std::string_view rest) {
    if (pointer.describes != FlatParameter::Describes::nothing)
      throw InputError(
          "ktune makes no descriptors within a buffer. Pass it as a parameter, or in a structure "
          "that is one");
    if (pointer.listed < 0 && !has_parts(pointer.name) && step_buffer_for(pointer) == nullptr)
      lacks(pointer);
    const auto other = std::ranges::find(job_.arguments, buffer_named_by(definition_, pointer),
                                         &JobArgument::name);
    const bool is_alias = other != job_.arguments.end() && pointer.listed >= 0 &&
                          !definition_.options.args[pointer.listed].buffer.empty();
    const bool is_shared = is_alias || step_buffer_for(pointer) != nullptr;
    std::int32_t target = is_alias ? other->storage : -1;
    for (std::size_t i = 0; i < count; ++i) {
      if (i == 0 || !is_shared) {
        if (job_.arguments.size() > parameters_.size() + most_listed_buffers)
          throw InputError(
              fmt::format("the arguments would lead to more than {} buffers", most_listed_buffers));
        JobArgument reached = describe_argument(definition_, signature_, pointer);
        reached.name =
            fmt::format("{}[{}]{}", job_.arguments[holder].name, i, rest == "[]" ? "" : rest);
        reached.path = pointer.name;
        reached.layout = pointer.layout;
        reached.storage = target;
        job_.arguments.push_back(std::move(reached));
        if (!is_alias) add_buffer(job_.arguments.size() - 1, pointer);
        JobArgument& added = job_.arguments.back();
        target = added.storage;
        if (target < 0) return job_.arguments.pop_back();
        added.bytes = job_.storages[target].size();
        added.count_formula = nullptr;
        added.length_follows_configuration = false;
      }
      const std::int32_t storage = job_.arguments[holder].storage;
      const std::uint64_t place = i * size + pointer.place.offset;
      std::fill_n(&job_.storages[storage][place], sizeof(void*), 0);
      if (i == 0 || !is_shared) job_.links.push_back({storage, {}, target});
      job_.links.back().places.push_back(place);
    }
  }

  Job& job_;
  const Definition& definition_;
  const Signature& signature_;
  const std::vector<FlatParameter>& parameters_;
  const std::vector<ArgumentPart> parts_;
  const Values sizes_;
  const ShapedConfigs& configs_;
  const Job* step_;
  Filler filler_;
  std::vector<std::pair<std::size_t, FlatParameter>>
      own_;  ///< The arguments that have a storage to themselves.
  std::optional<std::uint64_t> indices_;
};

}  // namespace

Job job_from_manifest(const DefinitionPtr& definition, const Signature& signature,
                      const Problem& problem, const ShapedConfigs& configs,
                      const DeviceInfo& device, Filling filling, Job* step) {
  Job job{.definition = definition,
          .problem = problem,
          .kernels = {{definition, signature}},
          .size_sources = size_sources(*definition, signature)};
  if (step != nullptr) job.storages = std::move(step->storages);
  ManifestArguments(job, configs, device, step).fill(filling);
  return job;
}

}  // namespace ktune::detail
