#include "project/program/inferred_options.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "core/work/arguments/flat_parameters.hpp"
#include "core/work/source/language.hpp"
#include "core/work/space/shape.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

constexpr std::int64_t fewest_threads = 32;

class OptionWriter {
 public:
  OptionWriter(KernelOptions& options, const LaunchModel& model, const Signature& signature)
      : options_(options), model_(model), signature_(signature), present_(model.present_values()) {}

  void add_shape(const StoredLaunch& launch) {
    std::size_t dimensions = 1;
    for (std::size_t axis = 1; axis < 3; ++axis) {
      if (model_.axes[axis].block != Term::number(1) || model_.grid(axis) != Term::number(1))
        dimensions = axis + 1;
    }
    Term threads = Term::number(1);
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const Term& block = model_.axes[axis].block;
      options_.range.push_back(formula(model_.axes[axis].range));
      options_.block.push_back(formula(block));
      options_.grid.push_back(formula(model_.grid(axis)));
      threads = product(threads, block);
      for (const Term& term : {block, model_.grid(axis)}) keep_meaningful(term);
      keep_within(block, axis);
      if (launch.cluster[0] != 0) options_.cluster.emplace_back(launch.cluster[axis]);
    }
    keep_within(threads, 3);
    if (signature_.max_threads != 0 && is_hosts(threads))
      require(Term::of("<=", {threads, Term::number(signature_.max_threads)}));
    if (signature_.block.is_square && is_hosts(threads))
      require(Term::of("==", {model_.axes[0].block, model_.axes[1].block}));
    require(Term::of(
        ">=", {threads, Term::number(std::min(fewest_threads, launch.block[0] * launch.block[1] *
                                                                  launch.block[2]))}));
    if (model_.shared != Term::number(0)) options_.shared = formula(model_.shared);
    for (const std::size_t index : model_.assumed) {
      const std::string& size = model_.size_names.at(index);
      if (!model_.arguments.contains(index))
        options_.where.push_back(formula(
            Term::of("==", {Term::name(size), Term::number(model_.sizes.at(size).integer())})));
    }
    if (launch.cooperative) options_.cooperative = true;
    if (launch.overlap) options_.overlap = "True";
  }

  void add_parameters() {
    for (const InferredParameter& parameter : model_.parameters) {
      options_.defines.erase(parameter.name);
      options_.tune.push_back({parameter.name, {parameter.values.begin(), parameter.values.end()}});
      options_.defaults[parameter.name] = parameter.value;
      if (!parameter.twin.empty() && parameter.twin != parameter.name)
        require(Term::of("==", {Term::name(parameter.name), Term::name(parameter.twin)}));
    }
  }

  void add_arguments(const Capture& capture) {
    const std::vector<FlatParameter> flat = flat_parameters(signature_);
    std::map<std::size_t, ArgumentOptions> entries;
    for (const auto& [index, term] : model_.arguments) entries[index].value = formula(term);
    for (std::size_t i = 0; i < flat.size(); ++i) {
      if (flat[i].kind == Parameter::Kind::buffer) entries[i] = buffer_entry(flat, capture, i);
    }
    for (std::size_t i = 0; i < flat.size(); ++i) {
      if (flat[i].name.empty() || flat[i].is_bit_field || flat[i].may_be_number) continue;
      const auto size = model_.size_names.find(i);
      if (size != model_.size_names.end() && sizes_.contains(size->second)) {
        entries[i].value = size->second;
      } else if (!entries.contains(i) && flat[i].is_one_number()) {
        const long double number =
            read_number(capture.arguments[i].value.data(), flat[i].type.scalar);
        if (std::abs(number) < 0x1p63L ||
            (std::isfinite(number) && is_floating(flat[i].type.scalar)))
          entries[i].value = from_bytes(capture.arguments[i].value, flat[i].type.scalar).text();
      }
      if (entries.contains(i))
        options_.args.emplace_back(std::move(entries[i])).name = flat[i].name;
    }
    if (!sizes_.empty()) options_.sizes = {sizes_};
  }

 private:
  Formula formula(const Term& term) {
    for (const auto& [name, value] : model_.sizes) {
      if (has_name(term, name)) sizes_[name] = value;
    }
    return text_of(term);
  }

  /// Only what the present values meet can be known to be needed.
  void require(const Term& condition) {
    Values all = present_;
    all.insert(model_.sizes.begin(), model_.sizes.end());
    const bool varies = std::ranges::any_of(
        present_, [&](const auto& each) { return has_name(condition, each.first); });
    if (varies && value_of(condition, all) == 1 &&
        std::ranges::count(options_.where, text_of(condition), &Formula::text) == 0)
      options_.where.push_back(formula(condition));
  }

  void keep_meaningful(const Term& term) {
    const auto may_vanish = [](const Term& each) {
      return !each.operands.empty() && each.text != "*" && each.text != "+";
    };
    for (const Term& divisor : divisors_in(term)) {
      if (has_part(divisor, may_vanish)) require(Term::of(">", {divisor, Term::number(0)}));
    }
    const bool is_grid = std::ranges::count(model_.axes, term, &LaunchModel::Axis::block) == 0;
    if (is_grid ? term.text == "-" : has_part(term, may_vanish))
      require(Term::of(">", {term, Term::number(0)}));
  }

  /// Whether only values of host code decide it. Otherwise the kernel's needs change with it.
  bool is_hosts(const Term& term) const {
    return std::ranges::none_of(model_.parameters, [&](const InferredParameter& each) {
      return has_name(term, each.name) && (each.changes_code() || !each.twin.empty());
    });
  }

  /// A block that is too large for a shared array need not give a wrong result in a test.
  void keep_within(const Term& size, std::size_t axis) {
    const BlockNeeds& needs = signature_.block;
    if (!needs.doubt.empty() || !is_hosts(size)) return;
    if (needs.least[axis] > 1) require(Term::of(">=", {size, Term::number(needs.least[axis])}));
    if (needs.most[axis] != 0) require(Term::of("<=", {size, Term::number(needs.most[axis])}));
    if (needs.multiple[axis] > 1)
      require(Term::of(
          "==", {Term::of("%", {size, Term::number(needs.multiple[axis])}), Term::number(0)}));
  }

  /// A product of up to three sizes, if one gives that number.
  Term count_of(std::int64_t count) const {
    std::vector<std::string> factors;
    const std::vector<FlatParameter> flat = flat_parameters(signature_);
    for (const auto& [index, name] : model_.size_names) {
      constexpr int bounds =
          Parameter::steers | Parameter::bounds_x | Parameter::bounds_y | Parameter::bounds_z;
      const bool has_room =
          sizes_.contains(name) || factors.size() + sizes_.size() < max_named_sizes;
      if (model_.sizes.at(name).integer() > 1 && (flat[index].uses & bounds) != 0 && has_room &&
          !model_.arguments.contains(index))
        factors.push_back(name);
    }
    // Those with different sizes come first.
    std::vector<std::pair<Term, std::size_t>> products{{Term::number(1), 0}};
    for (const bool repeats : {false, true}) {
      products.resize(1);
      for (std::size_t next = 0; next < products.size(); ++next) {
        const auto [term, first] = products[next];
        if (next > 0 && value_of(term, model_.sizes) == count) return term;
        const bool is_full = !term.operands.empty() && !term.operands[0].operands.empty();
        for (std::size_t i = first; i < factors.size() && !is_full; ++i)
          products.emplace_back(product(term, Term::name(factors[i])), repeats ? i : i + 1);
      }
    }
    return Term::number(count);
  }

  ArgumentOptions buffer_entry(const std::vector<FlatParameter>& flat, const Capture& capture,
                               std::size_t index) {
    const CapturedArgument& own = capture.arguments[index];
    if (own.storage < 0) return {.null = true};
    for (std::size_t i = 0; i < index; ++i) {
      const CapturedArgument& other = capture.arguments[i];
      if (other.storage == own.storage && other.offset + other.lead == own.offset + own.lead &&
          !flat[i].name.empty())
        return {.buffer = flat[i].name};
    }
    const std::uint32_t element = flat[index].type.size;
    return {.count = formula(count_of(
                static_cast<std::int64_t>((own.bytes - own.lead) / std::max(element, 1U)))),
            .type = element == 0 ? "uint8_t" : ""};
  }

  KernelOptions& options_;
  const LaunchModel& model_;
  const Signature& signature_;
  const Values present_;
  Values sizes_;  ///< Those that some formula has.
};

}  // namespace

KernelOptions with_launch(KernelOptions options, const LaunchModel& model,
                          const Signature& signature, const StoredLaunch& launch,
                          const Capture& capture) {
  OptionWriter writer(options, model, signature);
  writer.add_shape(launch);
  writer.add_parameters();
  writer.add_arguments(capture);
  return options;
}

void fit_capture(const Definition& definition, const LaunchModel& model, Capture& capture) {
  capture.size = problem_for(definition, sizes_of(definition).front()).to_size(definition.rules);
  for (std::size_t i = 0; i < capture.arguments.size(); ++i)
    capture.arguments[i].follows_formula = model.arguments.contains(i);
}

}  // namespace ktune::detail
