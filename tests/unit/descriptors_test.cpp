#include "core/runtime/device/descriptors.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"
#include "core/work/manifest/manifest.hpp"
#include "tests/allocations.hpp"

namespace ktune::detail {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

DescriptorShape descriptor_of(const std::string& recipe, Type element = {Scalar::bfloat16, 2}) {
  const std::string text =
      "[kernel.k]\nsource = 'k.cu'\nsizes = [{ k = 96, m = 10 }]\ntune = { BK = [64] }\n"
      "args.a = { " +
      recipe + " }";
  const DefinitionPtr definition =
      define_without_source("k", parse_manifest(text, "ktune.toml").kernels.at(0).options);
  EXPECT_EQ(definition->has_use_outside_source("BK"), recipe.find("BK") != std::string::npos);
  const Values config{{"BK", 64}};
  const Problem problem = problem_for(*definition, definition->options.sizes.at(0));
  const std::optional<Recipe>& parsed = definition->rules.args.at(0).recipe;
  return parsed ? work_out(*parsed, element, Bindings(*definition, config, problem))
                : DescriptorShape();
}

TEST(Recipes, FollowTheSizeAndTheConfiguration) {
  const DescriptorShape map = descriptor_of(
      "tensor_map = { shape = ['k', 'm', 3], box = ['BK', 8, 1], swizzle = '2 * BK' }");
  EXPECT_THAT(map.extent, ElementsAre(96, 10, 3, 0, 0));
  EXPECT_THAT(map.stride, ElementsAre(2, 192, 1920, 0, 0));
  EXPECT_THAT(map.box, ElementsAre(64, 8, 1, 0, 0));
  EXPECT_EQ(map.swizzle, 128);
  EXPECT_EQ(map.bytes(), 5760U);
  EXPECT_EQ(decode<DescriptorShape>(encode(map)), map);
  const DescriptorShape texture = descriptor_of(
      "texture = { shape = [5, 'm'], pitch = 8, linear = true }", {Scalar::float32, 16});
  EXPECT_EQ(texture.channels, 4);
  EXPECT_EQ(texture.bytes(), (9 * 8 + 5) * 16U);
}

TEST(Recipes, ThatBreakARuleNameThePlaceAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"tensor_map = { shape = ['k', 'm'], box = [8] }", "`box` must have 2 entries"},
      {"tensor_map = { shape = ['k'], box = ['8 * BK'] }", "is 512, and may be at most 256"},
      {"tensor_map = { shape = ['m', 'k'], box = [8, 8] }", "is 20 bytes, and must be a multiple"},
      {"tensor_map = { shape = ['k'], box = [4] }", "has 8 bytes, and needs a multiple of 16"},
      {"tensor_map = { shape = ['k'], box = ['BK'], swizzle = 64 }", "more than its `swizzle`"},
      {"tensor_map = { shape = ['k'], box = [8], swizzle = 16 }", "must be 0, 32, 64 or 128"},
      {"tensor_map = { shape = ['k'], box = ['q'] }", "uses q"},
      {"tensor_map = { shape = ['k'], bxo = [8] }", "has no key \"bxo\""},
      {"texture = { shape = ['k'], linear = true }", "it is read by index"},
      {"texture = { shape = ['k', 'm'], edge = 'repeat' }", "needs `normalized = true`"},
      {"texture = { shape = ['k'] }", "it needs a `type`"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { descriptor_of(each.first); },
                ThrowsMessage<InputError>(
                    testing::AllOf(HasSubstr("ktune.toml:5: "), HasSubstr(each.second))));
  }
}

/// The host's plugin, with textures that are their buffers' addresses. Any stream but the default
/// one counts as captured.
class MadeDescriptors : public testing::Test {
 protected:
  static inline std::multiset<void*> textures;

  MadeDescriptors() {
    auto& table = const_cast<ktune_plugin&>(backend_.table());
    table.create_texture = [](ktune_context*, const ktune_texture_info* info, void** texture) {
      textures.insert(*texture = info->address);
      return static_cast<ktune_error*>(nullptr);
    };
    table.release_texture = [](ktune_context*, void* texture) { textures.extract(texture); };
    table.is_capturing = [](ktune_context*, ktune_stream stream) { return stream ? 1 : 0; };
  }

  Device device() const {
    return Access::make<Device>(
        std::make_shared<DeviceState>(backend_, backend_.list_devices().at(0)));
  }

 private:
  const Backend backend_{"host", backend_named("host").path(), 0};
};

TEST_F(MadeDescriptors, AreBoundedButStayForGraphsAndOtherThreads) {
  const DescriptorShape shape = descriptor_of("texture = { shape = 4 }", {Scalar::float32, 4});
  std::array<char, 100> buffers{};
  {
    Descriptors descriptors(device(), 4);
    const auto write = [&](std::size_t i, void* stream = nullptr) {
      void* texture = nullptr;
      descriptors.write(shape, &buffers[i], stream, reinterpret_cast<std::byte*>(&texture));
      return texture;
    };
    std::thread([&] { write(0); }).join();
    write(1);
    write(1, &buffers);
    for (std::size_t i = 3; i < buffers.size(); ++i) {
      EXPECT_EQ(write(i), &buffers[i]);
      write(2);
    }
    EXPECT_LE(textures.size(), 10U);
    for (const std::size_t kept : {0, 1, 2, 97, 98, 99})
      EXPECT_EQ(textures.count(&buffers[kept]), 1U) << kept;
    const std::size_t before = test::allocations();
    write(2);
    EXPECT_EQ(test::allocations(), before);
  }
  EXPECT_THAT(textures, testing::IsEmpty());
}

TEST_F(MadeDescriptors, ABackEndSaysWhichItLacks) {
  const DescriptorShape shape = descriptor_of("tensor_map = { shape = 64, box = 8 }");
  alignas(64) std::array<std::byte, 128> bytes{};
  EXPECT_THAT([&] { Descriptors(device()).write(shape, &bytes, nullptr, bytes.data()); },
              ThrowsMessage<InputError>(HasSubstr("the host back end has no tensor maps")));
}

}  // namespace
}  // namespace ktune::detail
