#include "core/runtime/device/descriptors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {

struct DescriptorKey {
  void* address = nullptr;
  DescriptorShape shape;

  friend bool operator==(const DescriptorKey&, const DescriptorKey&) = default;
};

struct DescriptorHash {
  std::size_t operator()(const DescriptorKey& key) const noexcept {
    const DescriptorShape& shape = key.shape;
    auto hash = reinterpret_cast<std::uintptr_t>(key.address);
    for (std::size_t axis = 0; axis < shape.axes; ++axis)
      hash = hash * 1000003 + shape.extent[axis] + (std::uint64_t{shape.box[axis]} << 32);
    return hash;
  }
};

struct MadeDescriptor {
  alignas(DescriptorShape::tensor_map_alignment)
      std::array<std::byte, DescriptorShape::tensor_map_bytes> bytes{};
  std::shared_ptr<void> resource;  ///< What the bytes refer to. Null for a map by value.
  bool is_in_graph = false;
};

using DescriptorMap = std::unordered_map<DescriptorKey, MadeDescriptor, DescriptorHash>;

/// A thread gives up only its own descriptors, since another may have been handed one and not have
/// launched yet. When `recent` is full, `older` is dropped and `recent` takes its place.
struct DescriptorsOfThread {
  DescriptorMap recent;
  DescriptorMap older;
};

namespace {

std::uint32_t channel_kind_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::int8:
    case Scalar::int16:
    case Scalar::int32:
    case Scalar::int64:
      return KTUNE_CHANNEL_SIGNED;
    case Scalar::float16:
    case Scalar::float32:
    case Scalar::float64:
      return KTUNE_CHANNEL_FLOAT;
    case Scalar::bfloat16:
      return KTUNE_CHANNEL_BFLOAT;
    default:
      return KTUNE_CHANNEL_UNSIGNED;
  }
}

ktune_tensor_map_info tensor_map_info(const DescriptorKey& key) {
  const DescriptorShape& shape = key.shape;
  auto info = sized<ktune_tensor_map_info>();
  info.address = key.address;
  info.element_kind = channel_kind_of(shape.scalar);
  info.axes = shape.axes;
  std::ranges::copy(shape.extent, info.extent);
  std::ranges::copy(shape.stride, info.stride);
  std::ranges::copy(shape.box, info.box);
  std::ranges::copy(shape.step, info.step);
  info.swizzle = shape.swizzle;
  info.l2_promotion = shape.l2_promotion;
  info.fills_nan = shape.fills_nan ? 1 : 0;
  return info;
}

}  // namespace

class Descriptors::State {
 public:
  State(Device device, std::size_t kept)
      : device_(std::move(device)),
        state_(*Access::state(device_)),
        plugin_(state_.plugin()),
        kept_(kept) {}

  void write(const DescriptorKey& key, void* stream, std::byte* to) {
    DescriptorMap dropped;  // Releasing waits for the device, so it comes after the unlocking.
    const std::scoped_lock lock(mutex_);
    DescriptorsOfThread& own = threads_[std::this_thread::get_id()];
    auto found = own.recent.find(key);
    if (found == own.recent.end()) [[unlikely]] {
      DescriptorMap::node_type older = own.older.extract(key);
      // That wait would spoil a capture.
      if (own.recent.size() >= kept_ && !is_captured(stream))
        dropped = std::exchange(own.older, std::exchange(own.recent, {}));
      found = older ? own.recent.insert(std::move(older)).position
                    : own.recent.emplace(key, make(key)).first;
    }
    MadeDescriptor& made = found->second;
    if (made.resource && !made.is_in_graph && is_captured(stream)) {
      in_graphs_.push_back(made.resource);
      made.is_in_graph = true;
    }
    if (key.shape.kind == DescriptorShape::Kind::tensor_map && !key.shape.by_address) {
      std::memcpy(to, made.bytes.data(), made.bytes.size());
    } else {
      std::memcpy(to, made.bytes.data(), sizeof(std::uint64_t));
    }
  }

 private:
  bool is_captured(void* stream) const {
    return plugin_.is_capturing != nullptr && plugin_.is_capturing(state_.context(), stream) != 0;
  }

  MadeDescriptor make(const DescriptorKey& key) const {
    const bool is_texture = key.shape.kind == DescriptorShape::Kind::texture;
    const std::string_view what = is_texture ? "texture" : "tensor map";
    if (is_texture ? plugin_.create_texture == nullptr : plugin_.encode_tensor_map == nullptr)
      throw InputError(fmt::format("the {} back end has no {}s", device_.info().backend, what));
    // No descriptor can be made of nothing, and a kernel has nothing to read through it.
    if (key.shape.bytes() == 0) return {};
    if (key.address == nullptr)
      throw InputError(fmt::format("a {} cannot be made of a null buffer", what));
    try {
      const HeldContext context(state_);
      return is_texture ? make_texture(context.get(), key) : make_tensor_map(context.get(), key);
    } catch (const PluginFailure& failure) {
      if (failure.code() != KTUNE_ERROR_INVALID && failure.code() != KTUNE_ERROR_UNSUPPORTED) throw;
      throw InputError(failure.what());
    }
  }

  MadeDescriptor make_tensor_map(ktune_context* context, const DescriptorKey& key) const {
    MadeDescriptor made;
    const ktune_tensor_map_info info = tensor_map_info(key);
    check(plugin_.encode_tensor_map(context, &info, made.bytes.data()), device_.id());
    if (!key.shape.by_address) return made;
    ktune_memory memory = nullptr;
    check(plugin_.allocate(context, made.bytes.size(), &memory), device_.id());
    made.resource = own_handle(device_, memory, plugin_.release_memory);
    check(plugin_.write_unordered(context, memory, made.bytes.data(), made.bytes.size()),
          device_.id());
    std::memcpy(made.bytes.data(), static_cast<const void*>(&memory), sizeof memory);
    return made;
  }

  MadeDescriptor make_texture(ktune_context* context, const DescriptorKey& key) const {
    const DescriptorShape& shape = key.shape;
    auto pixels = sized<ktune_image_info>();
    pixels.dimensions = shape.axes;
    for (std::size_t axis = 0; axis < 3; ++axis)
      pixels.extent[axis] = axis < shape.axes ? shape.extent[axis] : 1;
    pixels.channels = shape.channels;
    pixels.channel_kind = channel_kind_of(shape.scalar);
    pixels.channel_bytes = static_cast<std::uint32_t>(shape.stride[0] / shape.channels);
    pixels.normalized = shape.fractions ? 1 : 0;
    const ktune_sampler_info sampler{sizeof sampler, shape.linear ? 1U : 0U,
                                     shape.normalized ? 1U : 0U,
                                     static_cast<std::uint32_t>(shape.edge)};
    const ktune_texture_info info{sizeof info, key.address, shape.stride[1], &pixels, &sampler};
    void* texture = nullptr;
    check(plugin_.create_texture(context, &info, &texture), device_.id());
    MadeDescriptor made{.resource = own_handle(device_, texture, plugin_.release_texture)};
    std::memcpy(made.bytes.data(), static_cast<const void*>(&texture), sizeof texture);
    return made;
  }

  const Device device_;
  DeviceState& state_;
  const ktune_plugin& plugin_;
  const std::size_t kept_;
  std::mutex mutex_;
  std::map<std::thread::id, DescriptorsOfThread> threads_;
  std::vector<std::shared_ptr<void>> in_graphs_;
};

Descriptors::Descriptors(Device device, std::size_t kept)
    : state_(std::make_unique<State>(std::move(device), kept)) {}

Descriptors::~Descriptors() = default;

void Descriptors::write(const DescriptorShape& shape, void* address, void* stream, std::byte* to) {
  state_->write({address, shape}, stream, to);
}

}  // namespace ktune::detail
