#pragma once

// Arguments for OpenCL's image and sampler parameters, on devices whose info() has_images.

#include <cstddef>
#include <cstdint>
#include <ktune/device.hpp>
#include <ktune/export.hpp>
#include <ktune/geometry.hpp>
#include <ktune/signature.hpp>
#include <memory>
#include <span>

namespace ktune {

struct PixelFormat {
  std::uint32_t channels = 1;       ///< 1, 2 or 4.
  Scalar scalar = Scalar::float32;  ///< Of a channel: an integer or a float of up to 32 bits.
  bool normalized = false;          ///< Kernels see 8- and 16-bit integers as fractions.
};

/// An image1d_t, image2d_t or image3d_t. Copies refer to the same pixels.
class KTUNE_API Image {
 public:
  /// Uninitialised. The extent gives its dimensions: `Range{width, height}`.
  Image(const Device& device, const Range& extent, const PixelFormat& format = {});

  const Device& device() const { return device_; }
  const Range& extent() const { return extent_; }
  /// In bytes.
  std::size_t size() const { return size_; }
  /// The cl_mem.
  void* native() const { return handle_.get(); }

  /// All the pixels, row by row with no padding. These wait for earlier launches, and are complete
  /// when they return.
  void write(std::span<const std::byte> from) const;
  void read(std::span<std::byte> to) const;

 private:
  Device device_;
  Range extent_;
  std::size_t size_ = 0;
  std::shared_ptr<void> handle_;
};

struct SamplerOptions {
  /// What lies outside the image. The last two need normalized coordinates.
  enum class Edge : std::uint8_t { clamp, border, repeat, mirror };

  bool linear = false;      ///< Interpolate, rather than take the nearest pixel.
  bool normalized = false;  ///< Coordinates run from 0 to 1.
  Edge edge = Edge::clamp;
};

/// A sampler_t. Copies refer to the same one.
class KTUNE_API Sampler {
 public:
  explicit Sampler(const Device& device, const SamplerOptions& options = {});

  const Device& device() const { return device_; }
  /// The cl_sampler.
  void* native() const { return handle_.get(); }

 private:
  Device device_;
  std::shared_ptr<void> handle_;
};

}  // namespace ktune
