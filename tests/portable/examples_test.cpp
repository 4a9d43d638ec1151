// Each portable example in kernels/ on every device that takes it, with the results compared.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

using Floats = std::vector<float>;

/// The same values for each device.
Buffer<float> input(const Device& device, int count, float first = 0) {
  Floats values(count);
  for (int i = 0; i < count; ++i)
    values[i] = first + std::fmod(0.618F * static_cast<float>(i), 1.0F);
  return {device, values};
}

Buffer<float> output(const Device& device, std::size_t count) {
  return {device, Floats(count, -1)};
}

// No size fills a block.
constexpr int width = 53;
constexpr int height = 37;
constexpr int cells = width * height;

Floats saxpy(const Function& function, const Device& on) {
  const Buffer<float> y = input(on, cells, 1);
  function.launch(Range{cells}, 2.5F, input(on, cells), y, cells);
  return y.read();
}

Floats matmul(const Function& function, const Device& on) {
  const int depth = 45;
  const Buffer<float> c = output(on, cells);
  function.launch(Range{width, height}, input(on, height * depth), input(on, depth * width), c,
                  height, width, depth);
  return c.read();
}

Floats convolution(const Function& function, const Device& on) {
  const Buffer<float> out = output(on, cells);
  function.launch(Range{width, height}, input(on, cells), input(on, 25), out, width, height);
  return out.read();
}

Floats reduce(const Function& function, const Device& on) {
  const int count = 10 * cells;
  const Plan plan = function.plan(Range{count});
  const Buffer<float> sums = output(on, plan.grid().x);
  plan.launch(input(on, count), sums, count);
  return sums.read();
}

Floats transpose(const Function& function, const Device& on) {
  const Buffer<float> out = output(on, cells);
  function.launch(Range{width, height}, input(on, cells), out, width, height);
  return out.read();
}

Floats gather(const Function& function, const Device& on) {
  std::vector<int> strides(cells);
  std::iota(strides.begin(), strides.end(), 0);
  const Buffer<float> out = output(on, cells);
  function.launch(Range{cells}, input(on, cells), cells, Buffer<int>(on, strides), 17, out, cells);
  return out.read();
}

Floats shallow_water(const Function& function, const Device& on) {
  const Buffer<float> next[] = {output(on, cells), output(on, cells), output(on, cells)};
  function.launch(Range{width, height}, input(on, cells, 1), input(on, cells, -0.5F),
                  input(on, cells, -0.25F), next[0], next[1], next[2], width, height, 0.05F);
  Floats all;
  for (const Buffer<float>& part : next) std::ranges::copy(part.read(), std::back_inserter(all));
  return all;
}

struct Example {
  std::vector<const char*> kernels;  ///< The same computation in each language that it is in.
  Floats (*run)(const Function&, const Device&);
};

void PrintTo(const Example& example, std::ostream* out) { *out << example.kernels.front(); }

const Example examples[] = {{{"saxpy", "saxpy_cl"}, saxpy},
                            {{"matmul"}, matmul},
                            {{"convolution"}, convolution},
                            {{"reduce"}, reduce},
                            {{"transpose"}, transpose},
                            {{"gather"}, gather},
                            {{"shallow_water", "shallow_water_cl"}, shallow_water}};

class Examples : public testing::TestWithParam<Example> {};

TEST_P(Examples, GiveTheSameResultsOnEveryDevice) {
  std::vector<std::pair<Kernel, Device>> runs;
  for (const Device& device : Device::all()) {
    for (const char* name : GetParam().kernels) {
      const Kernel kernel = Kernel::from_file(kernels_folder(), name);
      if (device.info().backend != "opencl" || kernel.language() == Language::opencl)
        runs.emplace_back(kernel, device);
    }
  }
  if (runs.size() < 2) GTEST_SKIP() << "there is no CUDA or HIP device to compare the host with";

  const Session session({.cache = "off"});
  Floats first;
  for (const auto& [kernel, device] : runs) {
    SCOPED_TRACE(kernel.name() + " on " + device.id() + ", against " + runs[0].first.name() +
                 " on " + runs[0].second.id());
    const Floats got = GetParam().run(session.get(kernel, device), device);
    if (first.empty()) first = got;
    ASSERT_THAT(got, Each(testing::Ne(-1))) << "some results were not written";
    ASSERT_EQ(got.size(), first.size());
    for (std::size_t i = 0; i < got.size(); ++i)
      ASSERT_NEAR(got[i], first[i], 2e-5 * (1 + std::abs(first[i]))) << "at " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(Examples, Examples, testing::ValuesIn(examples),
                         testing::PrintToStringParamName());

TEST(ExamplesFolder, HasNoPortableSourceThatIsNotCompared) {
  std::set<std::filesystem::path> compared;
  for (const Example& example : examples) {
    for (const char* name : example.kernels)
      compared.insert(
          std::filesystem::path(Kernel::from_file(kernels_folder(), name).file()).filename());
  }
  std::set<std::filesystem::path> present;
  for (const auto& entry : std::filesystem::directory_iterator(kernels_folder())) {
    const std::filesystem::path extension = entry.path().extension();
    if (extension == ".cu" || extension == ".hip" || extension == ".cl")
      present.insert(entry.path().filename());
  }
  std::erase_if(present, [](const std::filesystem::path& file) {
    return file.string().starts_with("gemm");  // For Hopper only.
  });
  EXPECT_EQ(compared, present);
}

}  // namespace
}  // namespace ktune::test
