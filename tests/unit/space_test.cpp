#include "core/work/space/space.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <ktune/stop.hpp>

namespace ktune::detail {
namespace {

Choice up_to(const std::string& name, int count) {
  Choice choice{name};
  for (int value = 0; value < count; ++value) choice.values.emplace_back(value);
  return choice;
}

Space space_with(KernelOptions options, const Limits& limits = {}) {
  options.dialect = Dialect::kernel_tuner;
  return {define_without_source("k", std::move(options)), 1, limits};
}

TEST(Spaces, ListWhatTryingEveryCombinationFinds) {
  const DefinitionPtr definition =
      define_without_source("k", {.defines = {{"LIMIT", 9}},
                                  .tune = {up_to("A", 5), up_to("B", 4), up_to("C", 6)},
                                  .where = {"A != 0 or C == 9", "B + C < LIMIT", "12 // A >= B",
                                            "grid_x > C", "cache_config != 'PREFER_NONE' or B > 1"},
                                  .sizes = {{{"n", 96}}},
                                  .range = {"n"},
                                  .per_thread = {"A"},
                                  .shared = "C * block_size_x",
                                  .exact = true});
  const Limits limits{.max_threads = 64, .max_shared_bytes = 64, .has_cache_config = true};
  const Problem problem = problem_for(*definition, {{"n", 96}});
  const Listing listing = Space(definition, 1, limits).list(problem);

  ConfigList all{listing.parameters};
  Watch watch(Seconds(3600));
  Enumerator(all.parameters, {}, Enumerator::Order::listed, watch)
      .walk(
          [&](ConfigList::Position position) {
            all.add(position);
            return true;
          },
          UINT32_MAX);
  ASSERT_EQ(all.count, 7 * 5 * 4 * 6 * 4);
  std::size_t valid = 0;
  for (std::size_t index = 0; index < all.count; ++index) {
    Shape shape;
    const bool fits = !lay_out(*definition, all.config(index), problem, limits, shape);
    EXPECT_EQ(listing.find(all.config(index)), fits ? std::optional(valid++) : std::nullopt);
  }
  EXPECT_EQ(listing.count, valid);
  EXPECT_GT(valid, 100);
}

TEST(Spaces, ConstraintsPruneWhatCouldNeverBeWalkedThrough) {
  KernelOptions options;
  for (int i = 0; i < 12; ++i) {
    options.tune.push_back(up_to("P" + std::to_string(i), 30));
    if (i > 0)
      options.where.emplace_back("P" + std::to_string(i) + " == P" + std::to_string(i - 1) +
                                 " + 1");
  }
  const Space space = space_with(options);
  const Listing listing = space.list({});
  EXPECT_FALSE(listing.sampled());
  EXPECT_EQ(listing.count, 19);
  EXPECT_EQ(space.defaults(1).front(), listing.config(0));
}

TEST(Spaces, ASampleIsEvenRepeatableAndHoldsWhatIsWanted) {
  const Space space = space_with(
      {.tune = {up_to("A", 1000), up_to("B", 1000), up_to("C", 1000)}, .where = {"A <= B"}});
  const Values wanted{{"A", 1}, {"B", 2}, {"C", 3}, {"block_size_x", 256}};
  const Values broken{{"A", 2}, {"B", 1}, {"C", 3}, {"block_size_x", 256}};
  const Listing sample = space.list({}, {7, {wanted, broken}});
  ASSERT_TRUE(sample.sampled());
  EXPECT_EQ(sample.accuracy, Accuracy::estimate);
  EXPECT_NEAR(static_cast<double>(sample.valid), 5.005e8, 1e7);
  EXPECT_TRUE(sample.find(wanted).has_value());
  EXPECT_FALSE(sample.find(broken).has_value());
  double low = 0;
  for (std::size_t index = 0; index < sample.count; ++index) low += sample[index][1] < 500 ? 1 : 0;
  EXPECT_NEAR(low / static_cast<double>(sample.count), 0.75, 0.01);
  EXPECT_EQ(space.list({}, {7, {wanted}}).positions, sample.positions);
}

/// Nine parameters from 1 to 10, which the constraint names as `ALL` with `joint` between them.
Space nine_digits(const std::string& constraint, const std::string& joint) {
  KernelOptions options;
  std::string all;
  for (int i = 0; i < 9; ++i) {
    Choice& choice = options.tune.emplace_back(up_to(fmt::format("P{}", i), 11));
    choice.values.erase(choice.values.begin());
    all += (i == 0 ? "" : joint) + choice.name;
  }
  options.where.emplace_back(std::string(constraint).replace(constraint.find("ALL"), 3, all));
  return space_with(options);
}

TEST(Spaces, ASparseSpaceIsListedWhole) {
  const std::tuple<const char*, const char*, std::size_t> cases[] = {
      {"ALL == 14", " + ", 1287},
      {"ALL >= 88", " + ", 55},
      {"ALL == 6", " * ", 81},
      {"max(ALL) < 3", ", ", 512},
      {"sum(p * p for p in [ALL]) in (12, 15)", ", ", 45}};
  for (const auto& [constraint, joint, valid] : cases) {
    const Listing listing = nine_digits(constraint, joint).list({});
    EXPECT_EQ(listing.accuracy, Accuracy::exact) << constraint;
    EXPECT_EQ(listing.count, valid) << constraint;
  }
}

TEST(Spaces, TheOnlyValidCombinationIsTheDefaultEvenIfItIsTheLast) {
  EXPECT_EQ(nine_digits("ALL == 90", " + ").defaults(1).front().at("P0"), Value(10));
}

TEST(Spaces, BoundsNeverRuleOutWhatHolds) {
  struct Pair : Scope {
    const Value* find(std::string_view name) const override { return &values[name == "b" ? 1 : 0]; }
    std::array<Value, 2> values;
  } pair;
  const std::vector<Value> all{-7, -2, 0, 0.1, 1, 2.5, 3, 8, (std::int64_t{1} << 53) + 1};
  for (const char* text : {"a + b",
                           "a - b",
                           "a * b",
                           "a / b",
                           "a // b",
                           "a % b",
                           "a ** b",
                           "a << b",
                           "a >> b",
                           "~a - b",
                           "abs(a) - b",
                           "min(a, b)",
                           "max([a, b])",
                           "sum((a, b), -a)",
                           "a if a < b else -b",
                           "(a <= b) + (a != b) + (not a)",
                           "(a in (b, 3)) - (a not in [b])",
                           "int(a) + round(b)",
                           "math.ceil(a) * math.floor(b)",
                           "math.sqrt(a) + math.log2(b)",
                           "1 if a > 1 or b >= 1 and a == b else 0"}) {
    for (std::size_t i = 0; i < all.size() * all.size(); ++i) {
      const std::size_t a = i / all.size();
      pair.values = {all[a], all[i % all.size()]};
      std::string result;
      try {
        result = Expression(text, "").evaluate(pair).text();
      } catch (const InputError&) {
        continue;
      }
      const Expression test(fmt::format("({}) == {}", text, result), "");
      for (const auto around :
           {std::span(all).subspan(a, 1), std::span(all).first(a + 1), std::span(all).subspan(a)}) {
        EXPECT_TRUE(test.may_hold([&](std::string_view name) {
          return bounds_of(name == "a" ? around : std::span(pair.values).last(1));
        })) << test.text()
            << " with " << pair.values[0].text() << ", " << pair.values[1].text();
      }
    }
  }
}

TEST(Spaces, ASlowListingReportsItsProgressAndCanBeStopped) {
  const Space space = space_with({.tune = {up_to("A", 1000), up_to("B", 1000)},
                                  .where = {"sum(a for a in range(10**5)) > A + B"}});
  std::stop_source source;
  const StopScope stoppable(source.get_token());
  const ListingOptions options{.time = Seconds(3600),
                               .progress = [&](const Progress&) { source.request_stop(); }};
  EXPECT_THROW(space.list({}, options), Stopped);
}

}  // namespace
}  // namespace ktune::detail
