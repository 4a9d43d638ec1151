// From the terms of a launch in the source, and the numbers of one that ran, to a LaunchModel.

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/work/arguments/flat_parameters.hpp"
#include "core/work/source/language.hpp"
#include "project/program/launch_model.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

using LeafKind = TermLeaf::Kind;

/// Anything larger is the size of a problem.
constexpr std::int64_t largest_tile = 8192;
constexpr std::size_t most_inferred_parameters = 10;
constexpr const char* sought = "sought";

bool is_leaf(const Term& term) { return term.kind == Term::Kind::leaf; }

std::vector<std::size_t> leaves_in(const Term& term) {
  std::vector<std::size_t> found;
  for_each_part(term, [&](const Term& part) {
    if (is_leaf(part)) add_once(found, static_cast<std::size_t>(part.value));
  });
  return found;
}

bool can_be_size(const std::string& name) {
  try {
    return is_identifier(name) && Expression(name, {}).names() == std::vector{name} &&
           !is_built_in_parameter(name) && !contains(grid_names, name) &&
           !contains(range_names, name);
  } catch (const InputError&) {
    return false;
  }
}

class SiteInference {
 public:
  SiteInference(const LaunchReading& reading, LaunchSite site, const Signature& signature,
                const StoredLaunch& launch, const Capture& capture)
      : leaves_(reading.leaves),
        site_(std::move(site)),
        signature_(signature),
        launch_(launch),
        flat_(flat_parameters(signature)),
        has_other_instances_(reading.has_other_instances) {
    for (std::size_t i = 0; i < flat_.size(); ++i) {
      if (!flat_[i].is_one_number() || !is_integer(flat_[i].type.scalar)) continue;
      const long double number =
          read_number(capture.arguments[i].value.data(), flat_[i].type.scalar);
      if (number >= 0 && number < 0x1p62L) integers_[i] = static_cast<std::int64_t>(number);
    }
    site_.arguments.resize(signature.parameters.size());
  }

  /// Empty if this place cannot have launched that block.
  std::optional<LaunchModel> run(const std::string& kernel, const Values& taken) {
    model_ = {.launch = site_.place, .is_shared = site_.is_shared, .kernel = kernel};
    solve_unknowns();
    for (const Term& block : site_.block) {
      if (is_leaf(block)) let_launch_differ(leaves_[block.value]);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const bool is_bare = leaves_in(site_.block[axis]).empty() &&
                           known(site_.block[axis]) == launch_.block[axis] &&
                           launch_.block[axis] > 1;
      if (is_bare || !known(site_.block[axis]))
        site_.block[axis] = new_unknown(launch_.block[axis], site_.block[axis]);
      if (known(site_.block[axis]) != launch_.block[axis]) return std::nullopt;
    }
    choose_parameters();
    name_sizes(taken);
    for (std::size_t axis = 0; axis < 3; ++axis) model_axis(axis);
    model_shared();
    for (const auto& [index, value] : integers_) {
      if (follows_parameters(index)) model_.arguments[index] = named(site_.arguments[index]);
    }
    for (TemplateArgument argument : site_.template_arguments) {
      argument.term = argument.term && has_parameter(*argument.term)
                          ? std::optional(named(*argument.term, false))
                          : std::nullopt;
      model_.template_arguments.push_back(std::move(argument));
    }
    mind_arguments();
    for (InferredParameter& parameter : model_.parameters) mind_other_uses(parameter);
    return std::move(model_);
  }

  /// How many of the grid's axes the source explains.
  std::size_t explained() const { return explained_; }

 private:
  Term with_known(const Term& term) const {
    return rewritten(term, [&](const Term& part) -> std::optional<Term> {
      const std::optional<std::int64_t> value =
          is_leaf(part) ? leaves_[part.value].value : std::nullopt;
      return value ? std::optional(Term::number(*value)) : std::nullopt;
    });
  }
  std::optional<std::int64_t> known(const Term& term) const { return value_of(with_known(term)); }

  /// No trial can change a constant within a class, but the launch can have a block of its own.
  static void let_launch_differ(TermLeaf& leaf) {
    if (leaf.kind != LeafKind::inner_constant || leaf.is_tile) return;
    leaf.kind = LeafKind::literal;
    leaf.other_uses.push_back({leaf.place});
  }

  Term new_unknown(std::int64_t value, const Term& in_place_of) {
    TermLeaf unknown{.value = value, .place = site_.place};
    for (const std::size_t leaf : leaves_in(in_place_of)) {
      unknown.inputs.push_back(leaf);
      std::ranges::copy(leaves_[leaf].inputs, std::back_inserter(unknown.inputs));
    }
    leaves_.push_back(std::move(unknown));
    return Term::leaf(leaves_.size() - 1);
  }

  /// Returns the leaf that this gives a value, if any. No more than `doubt` other values may do
  /// too.
  std::optional<std::size_t> solve(const Term& term, std::int64_t result, std::int64_t doubt) {
    const Term rest = with_known(term);
    const std::vector<std::size_t> open = leaves_in(rest);
    if (open.size() != 1) return std::nullopt;
    const Term equation = rewritten(rest, [](const Term& part) {
      return is_leaf(part) ? std::optional(Term::name(sought)) : std::nullopt;
    });
    const auto range =
        is_leaf(rest) ? std::pair(result, result) : solve_for(sought, equation, {}, result);
    if (!range || range->second - range->first > doubt) return std::nullopt;
    leaves_[open.front()].value = is_leaf(rest) ? result : roundest_in(*range);
    return open.front();
  }

  /// What an argument or the block is itself comes first, and then what they leave least doubt
  /// about.
  void solve_unknowns() {
    for (const std::int64_t doubt :
         {std::int64_t{-1}, std::int64_t{0}, std::int64_t{3}, INT64_MAX, INT64_MAX}) {
      const auto solves = [&](const Term& term, std::int64_t result) {
        return doubt >= 0 || is_leaf(term) ? solve(term, result, std::max<std::int64_t>(doubt, 0))
                                           : std::nullopt;
      };
      for (const auto& [index, value] : integers_) {
        if (const auto leaf = index < site_.arguments.size() ? solves(site_.arguments[index], value)
                                                             : std::nullopt)
          told_by_[*leaf] = index;
      }
      for (std::size_t axis = 0; axis < 3; ++axis) solves(site_.block[axis], launch_.block[axis]);
    }
  }

  bool has_parameter(const Term& term) const {
    return std::ranges::any_of(leaves_in(term),
                               [&](std::size_t leaf) { return chosen_.contains(leaf); });
  }

  /// Whether nothing speaks against the argument's term.
  bool is_explained(std::size_t index) const {
    return index < site_.arguments.size() && !leaves_in(site_.arguments[index]).empty() &&
           known(site_.arguments[index]).value_or(integers_.at(index)) == integers_.at(index);
  }
  bool follows_parameters(std::size_t index) const {
    return is_explained(index) && has_parameter(site_.arguments[index]) &&
           known(site_.arguments[index]) && !flat_[index].name.empty();
  }

  /// `name` is for one that is no constant.
  void choose(std::size_t index, std::string name) {
    const TermLeaf& leaf = leaves_[index];
    const bool is_constant = leaf.kind == LeafKind::constant;
    const std::int64_t value = leaf.value.value_or(0);
    if (is_constant) name = leaf.name;
    if (chosen_.contains(index) || !is_identifier(name) ||
        value < (contains(block_names, name) ? 2 : 1) || value > largest_tile ||
        chosen_.size() == most_inferred_parameters || model_.present_values().contains(name))
      return;
    if (leaf.kind == LeafKind::inner_constant) return note_inner(leaf);
    chosen_[index] = model_.parameters.size();
    InferredParameter& parameter =
        model_.parameters.emplace_back(InferredParameter{std::move(name), value, leaf});
    // Where host code picks among instances, to edit one branch would break that branch.
    if (has_other_instances_ && leaf.kind == LeafKind::literal && leaf.name.empty() &&
        !contains(block_names, parameter.name)) {
      parameter.leaf.place.length = 0;
      parameter.leaf.name = "the template argument " + parameter.name;
    }
    if (parameter.leaf.place.length != 0) parameter.texts.push_back({leaf.place});
  }

  void note_inner(const TermLeaf& leaf) {
    add_once(model_.notes, fmt::format("{} is left alone, since it is declared within a function "
                                       "or a class, on line {}. Move it out to have it tuned",
                                       leaf.name, leaf.place.line));
  }

  void choose_parameters() {
    std::vector<std::size_t> in_shape;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      std::vector<Term> terms = divisors_in(site_.grid[axis]);
      terms.push_back(site_.block[axis]);
      for (const Term& term : terms)
        std::ranges::copy(leaves_in(term), std::back_inserter(in_shape));
    }
    for (const TemplateArgument& argument : site_.template_arguments) {
      if (!argument.term || !known(*argument.term)) continue;
      const Term& term = *argument.term;
      for (const std::size_t leaf : leaves_in(term)) {
        const std::string& own = leaves_[leaf].name;
        if (argument.is_tile || contains(in_shape, leaf))
          choose(leaf, own.empty() && is_leaf(term) ? argument.parameter : own);
      }
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (is_leaf(site_.block[axis]))
        choose(site_.block[axis].value, std::string(block_names[axis]));
    }
    for (const Term& block : site_.block) {
      for (const std::size_t leaf : leaves_in(block)) {
        const bool is_variable = leaves_[leaf].kind == LeafKind::literal &&
                                 !leaves_[leaf].name.empty() && !is_leaf(block);
        choose(leaf, is_variable ? "host_" + leaves_[leaf].name : "");
      }
    }
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (leaves_[leaf].is_tile && leaves_[leaf].kind == LeafKind::inner_constant)
        note_inner(leaves_[leaf]);
      if (leaves_[leaf].is_tile || contains(in_shape, leaf)) choose(leaf, {});
    }
    for (const TemplateArgument& argument : site_.template_arguments) {
      for (const std::size_t leaf : leaves_in(argument.term.value_or(Term()))) {
        if (chosen_.contains(leaf)) model_.parameters[chosen_[leaf]].is_in_entry = true;
      }
    }
  }

  void name_sizes(const Values& taken) {
    for (const auto& [index, value] : integers_) {
      std::string name(flat_[index].own_name());
      if (!is_identifier(name)) continue;
      while (!can_be_size(name) || taken.contains(name) || model_.sizes.contains(name) ||
             model_.present_values().contains(name))
        name += '_';
      model_.sizes[model_.size_names[index] = name] = value;
    }
  }

  /// With parameters and sizes by their names, and all else that is known as numbers.
  Term named(const Term& term, bool has_sizes = true) {
    return rewritten(term, [&](const Term& part) -> std::optional<Term> {
      for (const auto& [index, name] : model_.size_names) {
        if (has_sizes && is_explained(index) && site_.arguments[index] == part &&
            !has_parameter(part))
          return Term::name(name);
      }
      if (!is_leaf(part)) return std::nullopt;
      const auto leaf = static_cast<std::size_t>(part.value);
      if (chosen_.contains(leaf)) return Term::name(model_.parameters[chosen_[leaf]].name);
      if (ties_.contains(leaf)) return ties_[leaf];
      const std::optional<std::int64_t> value = leaves_[leaf].value;
      if (value && told_by_.contains(leaf) && model_.size_names.contains(told_by_[leaf]))
        model_.assumed.insert(told_by_[leaf]);
      return value ? std::optional(Term::number(*value)) : std::nullopt;
    });
  }

  /// Where the block is written out again, as in <<<(n + 255) / 256, 256>>>, those numbers follow
  /// it.
  void tie_literals(const Term& term, const Term& block) {
    if (!is_leaf(block) || !chosen_.contains(block.value) || contains(leaves_in(term), block.value))
      return;
    InferredParameter& parameter = model_.parameters[chosen_[block.value]];
    const auto tie = [&](const Term& part, std::int64_t scale, std::int64_t offset) {
      const TermLeaf* leaf = is_leaf(part) ? &leaves_[part.value] : nullptr;
      if (leaf == nullptr || leaf->kind != LeafKind::literal || !leaf->name.empty() || scale < 1 ||
          ties_.contains(part.value) || leaf->value != scale * parameter.value + offset)
        return false;
      parameter.texts.push_back({leaf->place, scale, offset});
      for (const Sharer& sharer : leaf->sharers) add_once(parameter.leaf.sharers, sharer);
      const Term scaled = product(Term::number(scale), Term::name(parameter.name));
      ties_[part.value] = offset == 0 ? scaled : Term::of("-", {scaled, Term::number(-offset)});
      return true;
    };
    for (const Term& candidate : divisors_in(term)) {
      const std::int64_t scale = known(candidate).value_or(0) / parameter.value;
      if (!tie(candidate, scale, 0)) continue;
      for_each_part(term, [&](const Term& sum) {
        if (sum.text == "+" && !tie(sum.operands[1], scale, 0)) tie(sum.operands[1], scale, -1);
      });
    }
  }

  bool names_parameter(const Term& term) const {
    return std::ranges::any_of(model_.parameters, [&](const InferredParameter& each) {
      return has_name(term, each.name);
    });
  }
  bool names_size(const Term& term) const {
    return std::ranges::any_of(model_.sizes,
                               [&](const auto& each) { return has_name(term, each.first); });
  }

  /// The largest parts of the term that have no parameter and pass the test.
  std::vector<Term> fixed_parts(const Term& term, const TermTest& test) const {
    std::vector<Term> parts;
    rewritten(term, [&](const Term& part) -> std::optional<Term> {
      if (names_parameter(part)) return std::nullopt;
      if (test(part)) add_once(parts, part);
      return part;
    });
    return parts;
  }

  /// The size that the kernel's guard has as its bound along that axis, if it is within the range.
  std::optional<Term> bound_within(std::size_t axis,
                                   std::pair<std::int64_t, std::int64_t> range) const {
    for (const auto& [index, name] : model_.size_names) {
      const std::int64_t value = integers_.at(index);
      if ((flat_[index].uses & Parameter::bounds_x << axis) != 0 && !follows_parameters(index) &&
          value >= range.first && value <= range.second)
        return Term::name(name);
    }
    return std::nullopt;
  }

  Values all_values() const {
    Values values = model_.present_values();
    values.insert(model_.sizes.begin(), model_.sizes.end());
    return values;
  }

  /// Makes the one part of the grid that no argument tells the range. Returns false if it cannot.
  bool take_range_from(const Term& grid, std::size_t axis) {
    LaunchModel::Axis& own = model_.axes[axis];
    std::vector<Term> parts =
        fixed_parts(grid, [](const Term& part) { return has_part(part, is_leaf); });
    const bool is_known = parts.empty();
    if (is_known)
      parts = fixed_parts(grid, [](const Term& part) { return part.kind == Term::Kind::number; });
    if (!names_parameter(grid) || parts.empty() || (!is_known && parts.size() > 1)) return false;
    const Term part = std::ranges::max(parts, {}, &Term::value);
    const auto with = [&](const Term& other) {
      return rewritten(grid, [&](const Term& each) {
        return each == part ? std::optional(other) : std::nullopt;
      });
    };
    const auto range =
        solve_for(sought, with(Term::name(sought)), all_values(), launch_.grid[axis]);
    if (!range || (is_known && value_of(grid, all_values()) != launch_.grid[axis])) return false;
    const std::optional<Term> bound =
        bound_within(axis, is_known ? std::pair(part.value, part.value) : *range);
    own.range = bound.value_or(is_known ? part : Term::number(roundest_in(*range)));
    own.grid = with(bound.value_or(Term::name(std::string(range_names[axis]))));
    return true;
  }

  void model_axis(std::size_t axis) {
    LaunchModel::Axis& own = model_.axes[axis];
    const std::int64_t blocks = launch_.grid[axis];
    const std::int64_t block = launch_.block[axis];
    own.block = named(site_.block[axis]);
    const auto before = std::tuple(model_.parameters, model_.assumed, ties_);
    tie_literals(site_.grid[axis], site_.block[axis]);
    const Term grid = named(site_.grid[axis]);
    const bool is_right = value_of(grid, all_values()) == blocks;
    const bool is_steady =
        grid.kind == Term::Kind::number && (blocks == 1 || signature_.strides_by_grid[axis]);
    const bool is_told = is_right && (names_size(grid) || is_steady);
    const bool goes_by_range = !is_told && take_range_from(grid, axis);
    if (!goes_by_range && is_right && (is_told || names_parameter(grid))) {
      own.grid = grid;
      own.range = Term::number(blocks * block);
      std::int64_t largest = 0;
      for (const Term& part :
           fixed_parts(grid, [this](const Term& each) { return names_size(each); })) {
        // As in (n - 1) / 256 + 1.
        const Term& size =
            part.text == "-" && part.operands[1] == Term::number(1) ? part.operands[0] : part;
        const std::int64_t value = value_of(size, model_.sizes).value_or(0);
        if (value > largest) std::tie(own.range, largest) = std::tie(size, value);
      }
    } else if (!goes_by_range) {
      std::tie(model_.parameters, model_.assumed, ties_) = before;
      const std::optional<Term> bound =
          bound_within(axis, {(blocks - 1) * block + 1, blocks * block});
      own.range = bound.value_or(Term::number(blocks * block));
      own.threads = blocks * block == 1
                        ? own.range
                        : bound.value_or(Term::name(std::string(range_names[axis])));
      own.grid = quotient_rounded_up(own.threads, Term::number(block));
      own.is_open = blocks * block > 1;
      explained_ += is_right ? 1 : 0;
      return;
    }
    ++explained_;
    own.threads = product(with_values(own.grid, model_.present_values()), Term::number(block));
  }

  /// Trials leave an argument as it is unless its term is known, and the program would not.
  void mind_arguments() {
    for (std::size_t index = 0; index < site_.argument_inputs.size(); ++index) {
      for (InferredParameter& parameter : model_.parameters) {
        const auto is_changed = [&](std::size_t leaf) {
          return parameter.changes(leaves_[leaf]) &&
                 (ties_.contains(leaf) || !model_.arguments.contains(index));
        };
        if (std::ranges::any_of(site_.argument_inputs[index], is_changed))
          add_once(parameter.leaf.sharers, {{}, site_.place});
      }
    }
  }

  /// Like named(), but what only the program knows stays a leaf, unless the kernel is given it.
  Term as_host_has_it(const Term& term) {
    return rewritten(term, [&](const Term& part) -> std::optional<Term> {
      for (const auto& [index, name] : model_.size_names) {
        if (is_explained(index) && site_.arguments[index] == part && !has_parameter(part))
          return Term::name(name);
      }
      if (!is_leaf(part)) return std::nullopt;
      return leaves_[part.value].kind == LeafKind::unknown ? part : named(part);
    });
  }

  void mind_other_uses(InferredParameter& parameter) {
    std::vector<std::size_t> own;
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (has_name(as_host_has_it(Term::leaf(leaf)), parameter.name)) own.push_back(leaf);
    }
    const auto hides_it = [&](const Term& part) {
      const auto is_own = [&](std::size_t leaf) { return contains(own, leaf); };
      return is_leaf(part) && std::ranges::any_of(leaves_[part.value].inputs, is_own);
    };
    const auto require = [&](const SourcePlace& place, const Term& condition) {
      add_once(parameter.host_conditions, {place, condition});
    };
    for (const Term& block : site_.block) {
      if (has_part(block, hides_it)) require(site_.place, Term::number(0));
    }
    for (const std::size_t leaf : own) {
      for (const Export& each : leaves_[leaf].exports) add_once(parameter.leaf.exports, each);
      for (const auto& [place, term] : leaves_[leaf].other_uses) {
        for (const Term& condition :
             !term || has_part(*term, hides_it)
                 ? std::vector{Term::number(0)}
                 : conditions_to_keep(as_host_has_it(*term), model_.present_values(), model_.sizes))
          require(place, condition);
      }
    }
  }

  void model_shared() {
    // A number that equals the block may or may not stand for it.
    const auto is_like_block = [&](const Term& part) { return known(part) == launch_.block[0]; };
    if (known(site_.shared) == launch_.shared_bytes &&
        (has_parameter(site_.shared) || !has_part(site_.shared, is_like_block))) {
      model_.shared = named(site_.shared);
      return;
    }
    model_.shared = Term::number(launch_.shared_bytes);
    model_.guesses_shared = launch_.shared_bytes != 0;
    if (!model_.guesses_shared) return;
    // It may be needed for each thread, or however few there are.
    const auto& [x, y, z] = model_.axes;
    const Term in_proportion =
        quotient_rounded_up(product(model_.shared, product(product(x.block, y.block), z.block)),
                            Term::number(launch_.block[0] * launch_.block[1] * launch_.block[2]));
    model_.shared = with_values(Term::of("max", {model_.shared, in_proportion}), {});
  }

  std::vector<TermLeaf> leaves_;
  LaunchSite site_;
  const Signature& signature_;
  const StoredLaunch& launch_;
  std::vector<FlatParameter> flat_;
  bool has_other_instances_;
  std::map<std::size_t, std::int64_t> integers_;  ///< By flat parameter.
  std::map<std::size_t, std::size_t> told_by_;    ///< The argument that gave a leaf its value.
  std::map<std::size_t, std::size_t> chosen_;     ///< The parameter that a leaf is.
  std::map<std::size_t, Term> ties_;              ///< By leaf.
  std::size_t explained_ = 0;
  LaunchModel model_;
};

bool has_same_shape(const LaunchModel& a, const LaunchModel& b) {
  const auto shape_of = [](const LaunchModel::Axis& axis) {
    return std::pair(axis.block, axis.grid);
  };
  return a.present_values() == b.present_values() && a.entry() == b.entry() &&
         a.shared == b.shared && a.arguments == b.arguments &&
         std::ranges::equal(a.axes, b.axes, {}, shape_of, shape_of);
}

/// Another launch of the kernel must follow each change too, or else stands in its way.
void mind_other_site(LaunchModel& model, const LaunchReading& reading, const LaunchSite& site,
                     const std::optional<LaunchModel>& other) {
  const bool is_alike = other && has_same_shape(model, *other);
  if (is_alike && site.place != model.launch) add_once(model.like_launches, site.place);
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    InferredParameter& parameter = model.parameters[i];
    const auto is_changed = [&](std::size_t leaf) {
      return parameter.changes(reading.leaves[leaf]);
    };
    if (is_alike) {
      const InferredParameter& twin = other->parameters[i];
      for (const TiedText& text : twin.texts) add_once(parameter.texts, text);
      for (const Sharer& sharer : twin.leaf.sharers) add_once(parameter.leaf.sharers, sharer);
      for (const HostCondition& each : twin.host_conditions)
        add_once(parameter.host_conditions, each);
      for (const Export& each : twin.leaf.exports) add_once(parameter.leaf.exports, each);
    } else if (parameter.leaf.is_in_kernel || std::ranges::any_of(site.inputs, is_changed)) {
      add_once(parameter.leaf.sharers, {{}, site.place});
    }
  }
}

}  // namespace

LaunchModel infer_model(const std::string& kernel, const LaunchReading& reading,
                        const Signature& signature, const StoredLaunch& launch,
                        const Capture& capture, const Values& taken) {
  // The last of all stands for a launch that the source does not show.
  LaunchReading all = reading;
  LaunchSite& unseen = all.sites.emplace_back(LaunchSite{reading.mention, false});
  all.leaves.insert(all.leaves.end(), 2, TermLeaf());
  const Term unknown =
      Term::of("+", {Term::leaf(all.leaves.size() - 2), Term::leaf(all.leaves.size() - 1)});
  unseen.grid = unseen.block = {unknown, unknown, unknown};
  unseen.shared = unknown;

  std::vector<std::optional<LaunchModel>> models;
  std::size_t best = 0;
  std::size_t best_score = 0;
  for (const LaunchSite& site : all.sites) {
    SiteInference inference(all, site, signature, launch, capture);
    models.push_back(inference.run(kernel, taken));
    const std::size_t score =
        !models.back() ? 0 : 1 + 2 * inference.explained() + (site.is_direct ? 1 : 0);
    if (score > best_score) std::tie(best, best_score) = std::pair(models.size() - 1, score);
  }
  LaunchModel model = models[best].value_or(LaunchModel());
  for (std::size_t i = 0; i < reading.sites.size(); ++i) {
    if (i != best) mind_other_site(model, all, all.sites[i], models[i]);
  }
  model.is_contradicted =
      best == reading.sites.size() && std::ranges::any_of(reading.sites, &LaunchSite::is_direct);
  if (model.is_contradicted)
    model.notes.emplace_back(
        "no launch in the source has the program's block. Has it been edited since the build?");
  return model;
}

}  // namespace ktune::detail
