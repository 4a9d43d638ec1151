// The part of Program that follows the tuning records.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "jit/program.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_substitutes = 4096;

double distance_between(const Problem& a, const Problem& b) {
  double distance = 0;
  for (std::size_t axis = 0; a.range && b.range && axis < 3; ++axis) {
    distance +=
        log_ratio(static_cast<double>((*a.range)[axis]), static_cast<double>((*b.range)[axis]));
  }
  for (std::size_t i = 0; i < max_named_sizes; ++i) {
    if (a.sizes[i] == Problem::unknown || b.sizes[i] == Problem::unknown) continue;
    distance += log_ratio(static_cast<double>(a.sizes[i]), static_cast<double>(b.sizes[i]));
  }
  return distance;
}

/// Of the named sizes, only those count that both know.
bool is_same_size(const Problem& a, const Problem& b) {
  return a.range == b.range &&
         std::ranges::equal(a.sizes, b.sizes, [](std::int64_t x, std::int64_t y) {
           return x == y || x == Problem::unknown || y == Problem::unknown;
         });
}

/// Whether a grid that was worked out for one configuration means the same with the other.
bool covers_alike(const Rules& rules, const Values& a, const Values& b) {
  return std::ranges::all_of(
      std::array{&rules.per_thread, &rules.grid, &rules.block}, [&](const auto* formulas) {
        return std::ranges::all_of(*formulas, [&](const Expression& formula) {
          return std::ranges::all_of(formula.names(), [&](const std::string& name) {
            return contains(block_names, name) || !a.contains(name) || a.at(name) == b.at(name);
          });
        });
      });
}

template <class T>
const T& kept_in(std::list<T>& items, T item) {
  const auto known = std::ranges::find(items, item);
  return known != items.end() ? *known : items.emplace_back(std::move(item));
}

}  // namespace

std::vector<Record> Program::records() const {
  if (hooks_.parcel) return hooks_.parcel->records;
  std::vector<Record> records = resolver_.store().records(job());
  if (records.empty()) return records;
  const Target& plain = resolver_.toolchain().target(destination_.targets.front());
  // What was tuned for the plain target serves only until the specific one has been tuned.
  std::set<std::pair<std::string, std::string>> retuned;
  for (const Record& record : records) {
    if (record.target == plain.specific && first_->obtained.target->id == plain.specific)
      retuned.emplace(record.model, to_string(record.size));
  }
  std::erase_if(records, [&](const Record& record) {
    if (record.target == plain.id) return retuned.contains({record.model, to_string(record.size)});
    return !contains(destination_.targets, record.target) &&
           record.target != first_->obtained.target->id;
  });
  return records;
}

Knowledge Program::knowledge(std::uint32_t dimensions) const {
  std::vector<Record> stored = records();
  if (stored.empty()) return {};
  const Space space(definition_, dimensions, limits_, signature(), first_->resources);
  return sift(std::move(stored), *definition_, space.defaults(1).front());
}

bool Program::is_listed(const Options& options, const Values& config,
                        std::uint32_t dimensions) const {
  // With only a target there is no device to say whether it has a cache configuration.
  return options.space.contains(config) ||
         (!destination_.device &&
          Space(definition_, dimensions, {.has_cache_config = true, .has_carveout = true},
                signature())
              .contains(config));
}

void Program::add_choices(Options& options, const Record& record, const Knowledge& knowledge,
                          Clauses& clauses, std::uint32_t dimensions) {
  Problem problem(definition_->rules, record.size.range);
  Values named = record.size.named;
  std::erase_if(named,
                [&](const auto& size) { return !contains(definition_->rules.sizes, size.first); });
  problem.name(*definition_, named);
  if (!record.has_winner || dimensions_of(*definition_, problem) != dimensions) return;
  const bool has_evidence = !record.checks.empty();
  std::vector<ScopedConfig> choices{{record.config, record.scope}};
  choices.insert(choices.end(), record.otherwise.begin(), record.otherwise.end());
  // As a clause, a lone record's range leaves the launches of other ranges on their quick path.
  for (std::size_t axis = 0; !has_evidence && knowledge.records.size() == 1 && axis < 3; ++axis)
    choices.front().scope.push_back(
        fmt::format("{} == {}", range_names[axis], record.size.range[axis]));
  const std::size_t before = options.records.size();
  for (std::size_t rank = 0; rank < choices.size(); ++rank) {
    const ScopedConfig& choice = choices[rank];
    if (!is_listed(options, choice.config, dimensions) ||
        knowledge.objection_to(choice, clauses.quantities) != nullptr)
      continue;
    const std::optional<std::uint64_t> needs = clauses.add(choice.scope);
    if (!needs) continue;
    Option option{.config = choice.config,
                  .problem = problem,
                  .same_model = destination_.device && record.model == destination_.device->name,
                  .serves_one_size = !has_evidence,
                  .rank = rank,
                  .needs = *needs};
    const auto described = [](const Option& each) {
      return std::tie(each.config, each.same_model, each.problem.range, each.problem.sizes,
                      each.serves_one_size, each.rank, each.needs);
    };
    const auto known = std::ranges::find(recorded_, described(option), described);
    options.records.push_back(
        known != recorded_.end() ? &*known : &recorded_.emplace_back(std::move(option)));
  }
  if (options.records.size() > before) ++options.record_count;
}

void Program::refresh_records(Options& options, std::uint32_t dimensions) {
  const std::uint64_t version = resolver_.store().records_version();
  if (std::exchange(options.records_version, version) == version) return;
  options.records.clear();
  options.wrong.clear();
  options.record_count = 0;
  options.clauses = nullptr;
  std::vector<Record> stored = records();
  if (stored.empty()) return;
  const Knowledge known = sift(std::move(stored), *definition_, options.defaults.front().config);
  for (const WrongConfig& wrong : known.wrong) options.wrong.push_back(&kept_in(wrong_, wrong));
  Clauses clauses{quantities_of(signature())};
  for (const Record& record : known.records)
    add_choices(options, record, known, clauses, dimensions);
  if (!clauses.all.empty()) options.clauses = &kept_in(clauses_, std::move(clauses));
}

bool Program::admit_record(Option& option, const Problem& problem, Pick& pick) {
  try {
    pick.tuned = true;
    return !option.broken && !admit(option, problem, nullptr, pick);
  } catch (const Error& error) {
    if (purpose_ == Purpose::check) throw;
    option.broken = true;
    log(Level::warning, fmt::format("{}: the tuned configuration ({}) gives way to the default: {}",
                                    definition_->label(), to_string(option.config), error.what()));
    return false;
  }
}

const WrongConfig* Program::objection_to(const Options& options, const Values& config,
                                         const Shape* fixed) const {
  // What was found of some other block says nothing of the caller's own.
  bool has_own_block = false;
  for (std::size_t axis = 0; fixed != nullptr && axis < 3; ++axis) {
    const auto listed = config.find(block_names[axis]);
    has_own_block =
        has_own_block || (listed != config.end() && listed->second != Value(fixed->block[axis]));
  }
  const auto found = std::ranges::find_if(options.wrong, [&](const WrongConfig* wrong) {
    return has_all_of(config, wrong->config) &&
           (!has_own_block || !wrong->config.contains(block_names[0]));
  });
  return found == options.wrong.end() ? nullptr : *found;
}

Pick Program::pick_untuned(Options& options, const Problem& problem, const Shape* fixed,
                           std::uint64_t holding) {
  Pick preferred = pick_default(options, problem, fixed);
  preferred.refusal = objection_to(options, *preferred.config, fixed);
  if (preferred.refusal == nullptr) return preferred;
  preferred.for_any_range = false;
  Pick other;
  const auto stands_in = [&](Option& option) {
    return (fixed == nullptr ||
            covers_alike(definition_->rules, *preferred.config, option.config)) &&
           !admit(option, problem, fixed, other);
  };
  for (Option* option : options.records) {
    if (fixed != nullptr && (option->needs & ~holding) == 0 && !option->serves_one_size &&
        (!preferred.refusal->config.contains(block_names[0]) ||
         own_parameters(option->config) != own_parameters(*preferred.config)) &&
        stands_in(*option)) {
      other.needs = option->needs;
      return other;
    }
  }
  if (options.substitutes.empty()) {
    for (Values& config : options.space.defaults(most_substitutes))
      options.substitutes.push_back({std::move(config)});
  }
  for (Option& option : options.substitutes) {
    const bool is_same_code = own_parameters(option.config) == own_parameters(*preferred.config);
    if ((fixed != nullptr && is_same_code) ||
        objection_to(options, option.config, nullptr) != nullptr)
      continue;
    try {
      if (stands_in(option)) return other;
    } catch (const CompileError&) {
      continue;
    }
  }
  return preferred;
}

Pick Program::pick_untuned(const Problem& problem) {
  const std::uint32_t dimensions = dimensions_of(*definition_, problem);
  Options& options = options_for(dimensions);
  refresh_records(options, dimensions);
  return pick_untuned(options, problem, nullptr, 0);
}

Pick Program::pick(const Problem& problem, const Read& read, const Shape* fixed) {
  const std::uint32_t dimensions = dimensions_of(*definition_, problem);
  Options& options = options_for(dimensions, fixed != nullptr);
  refresh_records(options, dimensions);
  const std::uint64_t holding = options.clauses == nullptr ? 0 : options.clauses->holding(read);
  const auto decided = [&](Pick pick, bool is_general) {
    pick.for_any_range = pick.for_any_range && is_general;
    pick.clauses = options.clauses;
    pick.holding = holding;
    return pick;
  };
  for (Option* option : options.records)
    option->distance = distance_between(option->problem, problem);
  // Of two that are equally near, the larger problem was timed more exactly.
  std::ranges::sort(options.records, {}, [](const Option* option) {
    return std::tuple(!option->same_model, option->distance, ~option->problem.range->total(),
                      option->rank);
  });
  bool is_general = true;
  const bool follows = fixed == nullptr && (resolver_.settings().use_records || follows_parcel());
  for (Option* option : follows ? std::span(options.records) : std::span<Option*>()) {
    if ((option->needs & ~holding) != 0) continue;
    if (!option->serves_one_size || is_same_size(option->problem, problem)) {
      Pick tuned{
          .for_any_range = ignores_size_ && options.record_count == 1 && !option->serves_one_size,
          .needs = option->needs};
      if (admit_record(*option, problem, tuned)) return decided(tuned, is_general);
    }
    is_general = false;
    if (option->broken) break;
  }
  return decided(pick_untuned(options, problem, fixed, holding), is_general);
}

}  // namespace ktune::detail
