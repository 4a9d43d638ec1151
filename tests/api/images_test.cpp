#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

using Images = OnDevice;
using testing::ElementsAre;

constexpr const char* resample = R"(
  KERNEL void k(read_only image2d_t from, sampler_t sampler, write_only image2d_t to, float shift) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, (float2)(at.x + shift, at.y + 0.5f)));
  })";

TEST_F(Images, AreSampledAndWritten) {
  if (!device().info().has_images) GTEST_SKIP() << "this device has no images";
  const Function function = get(resample);
  const Image from(device(), Range{2, 2});
  const Image to(device(), Range{2, 2});
  const std::vector<float> pixels{0, 8, 16, 32};
  from.write(std::as_bytes(std::span(pixels)));
  const auto shifted = [&](const SamplerOptions& options, float shift) {
    function.launch(Grid{1, 1}, Block{2, 2}, from, Sampler(device(), options), to, shift);
    std::vector<float> result(4);
    to.read(std::as_writable_bytes(std::span(result)));
    return result;
  };
  EXPECT_THAT(shifted({}, 1.5F), ElementsAre(8, 8, 32, 32));
  EXPECT_THAT(shifted({.edge = SamplerOptions::Edge::border}, 1.5F), ElementsAre(8, 0, 32, 0));
  EXPECT_THAT(shifted({.linear = true}, 1.0F), ElementsAre(4, 8, 24, 32));

  const Sampler sampler(device());
  const auto fails = [&](const char* name, const char* given, const auto&... arguments) {
    EXPECT_THAT([&] { function.launch(Grid{1}, Block{1}, arguments...); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr(given))));
  };
  fails("\"from\"", "a buffer", filled(4, 0.0F), sampler, to, 0.0F);
  fails("\"from\"", "a null pointer", nullptr, sampler, to, 0.0F);
  fails("\"from\"", "a sampler", sampler, sampler, to, 0.0F);
  fails("\"from\"", "a 3D image", Image(device(), Range{2, 2, 2}), sampler, to, 0.0F);
  fails("\"sampler\"", "a 2D image", from, from, to, 0.0F);
  fails("\"shift\"", "a 2D image", from, sampler, to, to);
}

TEST_F(Images, KeepTheirPixelsInEachShape) {
  if (!device().info().has_images) GTEST_SKIP() << "this device has no images";
  for (const Range& extent : {Range{5}, Range{5, 3}, Range{5, 3, 2}}) {
    const Image image(device(), extent, {4, Scalar::uint8, true});
    std::vector<std::byte> pixels(extent.total() * 4);
    for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<std::byte>(i);
    image.write(pixels);
    std::vector<std::byte> back(image.size());
    image.read(back);
    EXPECT_EQ(back, pixels);
    EXPECT_THROW(image.read(std::span(back).first(3)), InputError);
  }
}

TEST_F(Images, ThatCannotBeAreRefused) {
  const auto says = [](const char* cause) { return ThrowsMessage<Error>(HasSubstr(cause)); };
  if (!device().info().has_images) {
    EXPECT_THAT([&] { Image(device(), Range{1}); }, says("has no images"));
    return;
  }
  EXPECT_THAT([&] { Image(device(), Range{1 << 30, 2}); }, says("larger than"));
  EXPECT_THAT([&] { Image(device(), Range{4, 0}); }, says("no pixels"));
  EXPECT_THAT([&] { Image(device(), Range{4}, {3}); }, says("1, 2 or 4"));
  EXPECT_THAT([&] { Image(device(), Range{4}, {1, Scalar::float64}); }, says("32 bits"));
  EXPECT_THAT([&] { Sampler(device(), {.edge = SamplerOptions::Edge::repeat}); },
              says("normalized"));
}

}  // namespace
}  // namespace ktune::test
