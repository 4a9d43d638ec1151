#include "plugins/cuda/descriptors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::cuda {
namespace {

struct ElementType {
  uint32_t kind;
  uint64_t bytes;
};

/// In the order of CUtensorMapDataType, which a cuda.h before 12.0 lacks.
constexpr std::array<ElementType, 10> element_types{{{KTUNE_CHANNEL_UNSIGNED, 1},
                                                     {KTUNE_CHANNEL_UNSIGNED, 2},
                                                     {KTUNE_CHANNEL_UNSIGNED, 4},
                                                     {KTUNE_CHANNEL_SIGNED, 4},
                                                     {KTUNE_CHANNEL_UNSIGNED, 8},
                                                     {KTUNE_CHANNEL_SIGNED, 8},
                                                     {KTUNE_CHANNEL_FLOAT, 2},
                                                     {KTUNE_CHANNEL_FLOAT, 4},
                                                     {KTUNE_CHANNEL_FLOAT, 8},
                                                     {KTUNE_CHANNEL_BFLOAT, 2}}};
#if CUDA_VERSION >= 12000
static_assert(CU_TENSOR_MAP_DATA_TYPE_INT32 == 3 && CU_TENSOR_MAP_DATA_TYPE_FLOAT16 == 6 &&
              CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 == 9 && CU_TENSOR_MAP_INTERLEAVE_NONE == 0 &&
              CU_TENSOR_MAP_SWIZZLE_128B == 3 && CU_TENSOR_MAP_L2_PROMOTION_L2_256B == 3 &&
              CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA == 1);
#endif

int data_type_of(uint32_t kind, uint64_t bytes) {
  if (kind == KTUNE_CHANNEL_SIGNED && bytes < 4) kind = KTUNE_CHANNEL_UNSIGNED;
  const auto* found = std::ranges::find_if(element_types, [&](const ElementType& type) {
    return type.kind == kind && type.bytes == bytes;
  });
  if (found == element_types.end())
    throw Failure(KTUNE_ERROR_INVALID, "a tensor map cannot have elements of that type");
  return static_cast<int>(found - element_types.begin());
}

CUarray_format format_of(const ktune_image_info& pixels) {
  const uint32_t bytes = pixels.channel_bytes;
  if (pixels.channel_kind == KTUNE_CHANNEL_FLOAT)
    return bytes == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  if (pixels.channel_kind == KTUNE_CHANNEL_SIGNED) {
    return bytes == 1   ? CU_AD_FORMAT_SIGNED_INT8
           : bytes == 2 ? CU_AD_FORMAT_SIGNED_INT16
                        : CU_AD_FORMAT_SIGNED_INT32;
  }
  return bytes == 1   ? CU_AD_FORMAT_UNSIGNED_INT8
         : bytes == 2 ? CU_AD_FORMAT_UNSIGNED_INT16
                      : CU_AD_FORMAT_UNSIGNED_INT32;
}

void check_multiple(uint64_t bytes, uint64_t granule, const char* subject) {
  if (granule == 0 || bytes % granule == 0) return;
  throw Failure(KTUNE_ERROR_INVALID,
                fmt::format("{} must be a multiple of {} bytes, and is {} more than one", subject,
                            granule, bytes % granule));
}

CUDA_RESOURCE_DESC resource_of(const Api& api, CUdevice device, const ktune_texture_info& info) {
  const ktune_image_info& pixels = *info.pixels;
  const auto limit = [&](CUdevice_attribute attribute) {
    int value = 0;
    api.device_attribute(&value, attribute, device);
    return static_cast<uint64_t>(value);
  };
  const auto check_extent = [&](std::size_t axis, CUdevice_attribute attribute) {
    if (pixels.extent[axis] <= limit(attribute)) return;
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("a texture may have {} pixels in {}, not {}", limit(attribute),
                              "xy"[axis], pixels.extent[axis]));
  };
  const auto address = reinterpret_cast<CUdeviceptr>(info.address);
  check_multiple(address, limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT), "a texture's address");
  CUDA_RESOURCE_DESC resource{};
  if (pixels.dimensions == 1) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {address, format_of(pixels), pixels.channels,
                           pixels.extent[0] * pixels.channels * pixels.channel_bytes};
    return resource;
  }
  check_extent(0, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH);
  check_extent(1, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT);
  const uint64_t granule =
      std::max<uint64_t>(limit(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT), 1);
  // The pitch of a single row leads nowhere.
  const uint64_t pitch =
      pixels.extent[1] == 1 ? (info.pitch + granule - 1) / granule * granule : info.pitch;
  check_multiple(pitch, granule, "a texture's pitch");
  resource.resType = CU_RESOURCE_TYPE_PITCH2D;
  resource.res.pitch2D = {address,          format_of(pixels), pixels.channels,
                          pixels.extent[0], pixels.extent[1],  pitch};
  return resource;
}

}  // namespace

CUresult encode_tensor_map(const Api& api, const ktune_tensor_map_info& info, void* map) {
  check_multiple(reinterpret_cast<uintptr_t>(info.address), 16, "the address in a tensor map");
  return api.encode_tensor_map(
      map, data_type_of(info.element_kind, info.stride[0]), info.axes, info.address, info.extent,
      info.stride + 1, info.box, info.step, 0, static_cast<int>(std::bit_width(info.swizzle / 32)),
      static_cast<int>(std::bit_width(info.l2_promotion / 64)), info.fills_nan != 0 ? 1 : 0);
}

CUresult create_texture(const Api& api, CUdevice device, const ktune_texture_info& info,
                        CUtexObject* texture) {
  const CUDA_RESOURCE_DESC resource = resource_of(api, device, info);
  const ktune_sampler_info& sampler = *info.sampler;
  CUDA_TEXTURE_DESC reading{};
  std::ranges::fill(reading.addressMode,
                    sampler.edge == KTUNE_EDGE_BORDER   ? CU_TR_ADDRESS_MODE_BORDER
                    : sampler.edge == KTUNE_EDGE_REPEAT ? CU_TR_ADDRESS_MODE_WRAP
                    : sampler.edge == KTUNE_EDGE_MIRROR ? CU_TR_ADDRESS_MODE_MIRROR
                                                        : CU_TR_ADDRESS_MODE_CLAMP);
  reading.filterMode = sampler.linear != 0 ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (sampler.normalized != 0) reading.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (info.pixels->normalized == 0 && info.pixels->channel_kind != KTUNE_CHANNEL_FLOAT)
    reading.flags |= CU_TRSF_READ_AS_INTEGER;
  return api.texture_create(texture, &resource, &reading, nullptr);
}

}  // namespace ktune::plugin::cuda
