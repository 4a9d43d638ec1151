// Images and samplers.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "plugins/opencl/handles.hpp"

namespace ktune::plugin::opencl {
namespace {

using Extent = std::array<std::size_t, 3>;

/// With a channel type of 0 if OpenCL has no such format.
cl_image_format format_of(const ktune_image_info& info) {
  using ByWidth = std::array<cl_channel_type, 3>;
  const bool is_signed = info.channel_kind == KTUNE_CHANNEL_SIGNED;
  const ByWidth types =
      info.channel_kind == KTUNE_CHANNEL_FLOAT ? ByWidth{0, CL_HALF_FLOAT, CL_FLOAT}
      : info.normalized != 0 ? (is_signed ? ByWidth{CL_SNORM_INT8, CL_SNORM_INT16}
                                          : ByWidth{CL_UNORM_INT8, CL_UNORM_INT16})
      : is_signed            ? ByWidth{CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32}
                             : ByWidth{CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32};
  const auto width = static_cast<std::size_t>(std::countr_zero(info.channel_bytes));
  const cl_channel_order order = info.channels == 1 ? CL_R : info.channels == 2 ? CL_RG : CL_RGBA;
  return {order, width < types.size() ? types[width] : 0};
}

Extent largest_image(const Device& device, std::uint32_t dimensions) {
  const auto get = [&](cl_device_info key) { return device.get<std::size_t>(key); };
  if (dimensions < 3)
    return {get(CL_DEVICE_IMAGE2D_MAX_WIDTH), get(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1};
  return {get(CL_DEVICE_IMAGE3D_MAX_WIDTH), get(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
          get(CL_DEVICE_IMAGE3D_MAX_DEPTH)};
}

/// Some drivers abort on an image that they cannot make, rather than refuse it.
void check_image(const Context& context, const ktune_image_info& info, cl_mem_object_type type) {
  const Device& device = context.device();
  const Extent largest = largest_image(device, info.dimensions);
  if (!std::ranges::equal(info.extent, largest, std::less_equal())) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("an image of {} is larger than the {} that {} allows",
                              fmt::join(info.extent, info.extent + info.dimensions, "x"),
                              fmt::join(largest.begin(), largest.begin() + info.dimensions, "x"),
                              device.name));
  }
  const std::uint64_t bytes =
      info.extent[0] * info.extent[1] * info.extent[2] * info.channels * info.channel_bytes;
  if (bytes > device.limits.max_allocation_bytes) {
    throw Failure(KTUNE_ERROR_OUT_OF_MEMORY,
                  fmt::format("cannot allocate an image of {} bytes: {} allows {}", bytes,
                              device.name, device.limits.max_allocation_bytes));
  }
  std::array<cl_image_format, 512> known{};
  cl_uint count = 0;
  check(api().clGetSupportedImageFormats(context.get(), CL_MEM_READ_WRITE, type, known.size(),
                                         known.data(), &count),
        "list the image formats");
  const cl_image_format wanted = format_of(info);
  if (std::ranges::none_of(known, [&](const cl_image_format& format) {
        return format.image_channel_order == wanted.image_channel_order &&
               format.image_channel_data_type == wanted.image_channel_data_type;
      })) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED,
                  fmt::format("{} has no images with {} channels of that type; all devices have 4",
                              device.name, info.channels));
  }
}

cl_mem create_image(const Context& context, const ktune_image_info& info) {
  cl_image_desc description{};
  description.image_type = info.dimensions == 1   ? CL_MEM_OBJECT_IMAGE1D
                           : info.dimensions == 2 ? CL_MEM_OBJECT_IMAGE2D
                                                  : CL_MEM_OBJECT_IMAGE3D;
  description.image_width = info.extent[0];
  description.image_height = info.extent[1];
  description.image_depth = info.extent[2];
  check_image(context, info, description.image_type);
  const cl_image_format format = format_of(info);
  cl_int status = CL_SUCCESS;
  cl_mem image = api().clCreateImage(context.get(), CL_MEM_READ_WRITE, &format, &description,
                                     nullptr, &status);
  check(status, "create the image", KTUNE_ERROR_INVALID);
  return image;
}

/// `enqueue` is clEnqueueReadImage or clEnqueueWriteImage.
template <class Enqueue, class Host>
void copy_image(Context& context, Enqueue enqueue, cl_mem image, Host* host) {
  const auto length = [&](cl_image_info axis) {
    return std::max<std::size_t>(query<std::size_t>(api().clGetImageInfo, image, axis), 1);
  };
  const Extent origin{};
  const Extent extent{length(CL_IMAGE_WIDTH), length(CL_IMAGE_HEIGHT), length(CL_IMAGE_DEPTH)};
  context.synchronize(nullptr);
  check_transfer(enqueue(context.queue(), image, CL_TRUE, origin.data(), extent.data(), 0, 0, host,
                         0, nullptr, nullptr),
                 "copy the image");
  context.synchronize(context.queue());
}

cl_sampler create_sampler(const Context& context, const ktune_sampler_info& info) {
  constexpr std::array<cl_addressing_mode, 4> edges{CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                                    CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT};
  cl_int status = CL_SUCCESS;
  cl_sampler sampler = api().clCreateSampler(
      context.get(), info.normalized != 0 ? CL_TRUE : CL_FALSE, edges.at(info.edge),
      info.linear != 0 ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &status);
  check(status, "create the sampler", KTUNE_ERROR_INVALID);
  return sampler;
}

}  // namespace

void add_images(ktune_plugin& table) {
  table.create_image = [](ktune_context* context, const ktune_image_info* info,
                          ktune_memory* image) {
    return with(context, [&](Context& self) { *image = create_image(self, *info); });
  };
  table.write_image = [](ktune_context* context, ktune_memory to, const void* from) {
    return with(context, [&](Context& self) {
      copy_image(self, api().clEnqueueWriteImage, buffer(to), from);
    });
  };
  table.read_image = [](ktune_context* context, void* to, ktune_memory from) {
    return with(context, [&](Context& self) {
      copy_image(self, api().clEnqueueReadImage, buffer(from), to);
    });
  };
  table.create_sampler = [](ktune_context* context, const ktune_sampler_info* info,
                            void** sampler) {
    return with(context, [&](Context& self) { *sampler = create_sampler(self, *info); });
  };
  table.release_sampler = [](ktune_context* context, void* sampler) {
    // A launch that is under way holds no reference of its own in some drivers.
    discard(with(context, [](Context& self) { self.synchronize(nullptr); }));
    const auto lock = object(context).device().serialize();
    api().clReleaseSampler(static_cast<cl_sampler>(sampler));
  };
}

}  // namespace ktune::plugin::opencl
