#include "core/space/space.hpp"

#include <gtest/gtest.h>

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

  Points all{listing.parameters};
  Enumerator(all.parameters, {}, Enumerator::Order::listed)
      .walk(
          [&](Points::Position position) {
            all.add(position);
            return true;
          },
          UINT32_MAX);
  ASSERT_EQ(all.count, 7 * 5 * 4 * 6 * 4);
  std::size_t valid = 0;
  for (std::size_t point = 0; point < all.count; ++point) {
    Shape shape;
    const bool fits = !lay_out(*definition, all.config(point), problem, limits, shape);
    EXPECT_EQ(listing.find(all.config(point)), fits ? std::optional(valid++) : std::nullopt);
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
  EXPECT_FALSE(listing.sampled);
  EXPECT_EQ(listing.count, 19);
  EXPECT_EQ(space.defaults(1).front(), listing.config(0));
}

TEST(Spaces, ASampleIsEvenRepeatableAndHoldsWhatIsWanted) {
  const Space space = space_with(
      {.tune = {up_to("A", 1000), up_to("B", 1000), up_to("C", 1000)}, .where = {"A <= B"}});
  const Values wanted{{"A", 1}, {"B", 2}, {"C", 3}, {"block_size_x", 256}};
  const Values broken{{"A", 2}, {"B", 1}, {"C", 3}, {"block_size_x", 256}};
  const Listing sample = space.list({}, 7, {wanted, broken});
  ASSERT_TRUE(sample.sampled);
  EXPECT_TRUE(sample.find(wanted).has_value());
  EXPECT_FALSE(sample.find(broken).has_value());
  double low = 0;
  for (std::size_t point = 0; point < sample.count; ++point) low += sample[point][1] < 500 ? 1 : 0;
  EXPECT_NEAR(low / static_cast<double>(sample.count), 0.75, 0.01);
  EXPECT_EQ(space.list({}, 7, {wanted}).positions, sample.positions);
}

}  // namespace
}  // namespace ktune::detail
