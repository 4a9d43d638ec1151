#include "core/work/space/modes.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "frontend/inspector.hpp"

namespace ktune::detail {
namespace {

const Limits hopper{.max_cluster = 16, .has_cooperative = true, .has_overlap = true};

/// The grid that a kernel with this body gets for 1000 blocks' worth of items, or else the misfit.
std::string grid_for(const std::string& body, KernelOptions options, std::uint64_t resident = 101,
                     Modes* modes = nullptr) {
  const std::string source =
      "#define I (blockIdx.x * blockDim.x + threadIdx.x)\n"
      "#define ALL (gridDim.x * blockDim.x)\n"
      "#define EACH for (int i = I; i < n; i += ALL)\n"
      "__global__ void k(float* x, float* p, int n, int m) {" +
      body + "}";
  const Signature signature = inspect_source({.unit = {.source = source}}).kernels.at(0);
  const DefinitionPtr definition = define_without_source("k", std::move(options));
  const Values config{{"block_size_x", 64}};
  const Problem problem(definition->rules, Range{64000});
  Shape shape;
  std::optional<Misfit> misfit = lay_out(*definition, config, problem, hopper, shape);
  if (!misfit) misfit = settle_modes(*definition, config, problem, signature, &hopper, shape);
  if (!misfit && needs_residence(shape)) misfit = fit_to_device(resident, shape);
  if (modes != nullptr) *modes = shape.modes;
  return misfit ? misfit->explain(shape) : to_string(shape.grid);
}

TEST(LaunchModes, BlocksAreAddedOnlyWhereTheyDoNoHarm) {
  for (const char* body : {"if (I < n) x[I] += 1;", "EACH x[i] += 1;", "x[0] = 1;"})
    EXPECT_EQ(grid_for(body, {.cluster = {3}}), "1002") << body;
  const char* per_block = "float v = I < n ? x[I] : 0; if (threadIdx.x == 0) p[blockIdx.x] = v;";
  for (const char* body : {"x[I] = 1;", "atomicAdd(x, 1.0f);", "x[threadIdx.x] += 1;", per_block,
                           "if (threadIdx.x < n) x[blockIdx.x * n + threadIdx.x] = 1;"}) {
    EXPECT_THAT(grid_for(body, {.cluster = {3}}), testing::HasSubstr("whole clusters of 3"))
        << body;
    EXPECT_EQ(grid_for(body, {.cluster = {4}}), "1000") << body;
  }
  EXPECT_EQ(grid_for(per_block, {.args = {{.name = "p", .count = "grid_x"}}, .cluster = {3}}),
            "1002");
  EXPECT_THAT(grid_for("", {.where = {"grid_x <= 1000"}, .cluster = {3}}),
              testing::HasSubstr("it breaks"));
  EXPECT_THAT(grid_for("", {.cluster = {4}}, 0), testing::HasSubstr("no room for a cluster of 4"));
}

TEST(LaunchModes, BlocksAreTakenAwayOnlyWhereOthersDoTheirWork) {
  const std::string gather = "for (int b = threadIdx.x; b < gridDim.x; b += 64) x[0] += p[b];";
  for (const std::string& body : std::vector<std::string>{
           "EACH x[i] += 1;", "int i = I; while (i < n) { x[i] = 1; i += ALL; }",
           "for (int r = blockIdx.x; r < m; r += gridDim.x) x[r * n + threadIdx.x] = 1;",
           "for (int s = 0; s < m; ++s) EACH x[i] += p[s];",
           "float s = 0; EACH s += x[i]; if (I == 0) p[1] = 0; atomicAdd(p, s);",
           "float s = 0; EACH s += x[i]; if (threadIdx.x == 0) p[blockIdx.x] = s;" + gather}) {
    EXPECT_EQ(grid_for(body, {.cooperative = true}), "101") << body;
  }
  for (const std::string& body : std::vector<std::string>{
           "if (I < n) x[I] += 1;", "if (I < n) p[blockIdx.x] = x[I];" + gather,
           "EACH x[i] = 1; if (I < m) p[I] = 1;", "EACH x[i] = 1; if (I < m) atomicAdd(p, 1.0f);",
           "EACH p[I] += x[i];", "EACH x[i] = 1; p[blockIdx.x] = 1;",
           "for (int j = 0; j < 4; ++j) if (I + j * ALL < n) x[I + j * ALL] = 1;"}) {
    EXPECT_THAT(grid_for(body, {.cooperative = true}), testing::HasSubstr("only 101 of its 1000"))
        << body;
  }
  EXPECT_EQ(grid_for("EACH x[i] = 1;", {.cluster = {8}, .cooperative = true}), "96");
  EXPECT_THAT(grid_for("EACH x[i] = 1;", {.grid = {500}, .cooperative = true}),
              testing::HasSubstr("only 101 of its 500"));
}

TEST(LaunchModes, OnlyAKernelThatWaitsOverlaps) {
  const char* waiting = R"(asm volatile("griddepcontrol.wait;");)";
  Modes modes;
  grid_for(waiting, {.overlap = "block_size_x == 64"}, 0, &modes);
  EXPECT_TRUE(modes.overlap);
  grid_for(waiting, {.overlap = "block_size_x == 32"}, 0, &modes);
  EXPECT_FALSE(modes.overlap);
  grid_for("x[0] = 1;", {.overlap = 1}, 0, &modes);
  EXPECT_FALSE(modes.overlap);
}

}  // namespace
}  // namespace ktune::detail
