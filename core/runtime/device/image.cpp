#include <fmt/core.h>

#include <ktune/image.hpp>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"
#include "core/work/source/language.hpp"

namespace ktune {

using namespace detail;

namespace {

DeviceState& with_images(const Device& device) {
  if (!device.info().has_images) {
    throw InputError(
        fmt::format("{} ({}) has no images or samplers; select a device with \"images\"",
                    device.id(), device.name()));
  }
  return *Access::state(device);
}

ktune_image_info describe_image(const Range& extent, const PixelFormat& format) {
  const Scalar scalar = format.scalar;
  const std::uint32_t bytes = size_of(scalar);
  const bool is_float = scalar == Scalar::float16 || scalar == Scalar::float32;
  if (format.channels != 1 && format.channels != 2 && format.channels != 4)
    throw InputError(fmt::format("a pixel has 1, 2 or 4 channels, not {}", format.channels));
  if (!is_float && (!is_integer(scalar) || bytes > 4))
    throw InputError("a pixel's channels are integers or floats of up to 32 bits");
  if (format.normalized && (is_float || bytes > 2))
    throw InputError("only channels that are 8- or 16-bit integers can be normalized");
  if (extent.x == 0 || extent.y == 0 || extent.z == 0)
    throw InputError(fmt::format("an image of {} has no pixels", to_string(extent)));
  const bool is_signed =
      scalar == Scalar::int8 || scalar == Scalar::int16 || scalar == Scalar::int32;
  auto info = sized<ktune_image_info>();
  info.dimensions = extent.dimensions;
  for (std::size_t axis = 0; axis < 3; ++axis) info.extent[axis] = extent[axis];
  info.channels = format.channels;
  info.channel_kind = is_float    ? KTUNE_CHANNEL_FLOAT
                      : is_signed ? KTUNE_CHANNEL_SIGNED
                                  : KTUNE_CHANNEL_UNSIGNED;
  info.channel_bytes = bytes;
  info.normalized = format.normalized ? 1 : 0;
  return info;
}

void check_whole_image(const char* verb, std::size_t bytes, const Image& image) {
  if (bytes == image.size()) return;
  throw InputError(fmt::format("cannot {} {} bytes: the image of {} has {}", verb, bytes,
                               to_string(image.extent()), image.size()));
}

}  // namespace

Image::Image(const Device& device, const Range& extent, const PixelFormat& format)
    : device_(device), extent_(extent) {
  DeviceState& state = with_images(device);
  const ktune_image_info info = describe_image(extent, format);
  const HeldContext context(state);
  ktune_memory image = nullptr;
  check(state.plugin().create_image(context.get(), &info, &image), device.id());
  handle_ = own_handle(device, image, state.plugin().release_memory);
  size_ = extent.total() * info.channels * info.channel_bytes;
}

void Image::write(std::span<const std::byte> from) const {
  check_whole_image("write", from.size(), *this);
  DeviceState& state = *Access::state(device_);
  check(state.plugin().write_image(state.context(), native(), from.data()), device_.id());
}

void Image::read(std::span<std::byte> to) const {
  check_whole_image("read", to.size(), *this);
  DeviceState& state = *Access::state(device_);
  check(state.plugin().read_image(state.context(), to.data(), native()), device_.id());
}

Sampler::Sampler(const Device& device, const SamplerOptions& options) : device_(device) {
  using Edge = SamplerOptions::Edge;
  static_assert(static_cast<int>(Edge::border) == KTUNE_EDGE_BORDER &&
                static_cast<int>(Edge::mirror) == KTUNE_EDGE_MIRROR);
  DeviceState& state = with_images(device);
  if (options.edge >= Edge::repeat && !options.normalized)
    throw InputError("a sampler that repeats or mirrors needs normalized coordinates");
  const ktune_sampler_info info{sizeof info, options.linear ? 1U : 0U, options.normalized ? 1U : 0U,
                                static_cast<std::uint32_t>(options.edge)};
  const HeldContext context(state);
  void* sampler = nullptr;
  check(state.plugin().create_sampler(context.get(), &info, &sampler), device.id());
  handle_ = own_handle(device, sampler, state.plugin().release_sampler);
}

}  // namespace ktune
