#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "core/runtime/device/packing.hpp"
#include "core/work/space/shape.hpp"
#include "jit/arguments/argument_trees.hpp"
#include "tuner/job/size_sources.hpp"

namespace ktune::detail {

/// Makes the descriptors of one function's launches. Thread-safe.
class Recipes {
 public:
  Recipes(const ArgumentTrees& trees, const Device& device);

  bool empty() const { return parameters_.empty(); }
  std::size_t room_bytes() const { return room_bytes_; }

  std::span<const SizeSource> size_sources() const { return size_sources_; }

  /// Stands for one configuration, shape and size. No number is given twice.
  static std::uint64_t new_serial();

  /// The descriptors for a serial that this thread has used lately, or null.
  static const std::vector<DescriptorShape>* recall(std::uint64_t serial);
  const std::vector<DescriptorShape>& work_out(std::uint64_t serial,
                                               const Bindings& bindings) const;

  /// Checks the buffers, and packs their descriptors.
  void pack(const std::vector<DescriptorShape>& shapes, Arguments flat, void* stream,
            ArgumentPacker& packer) const;

 private:
  const ArgumentTrees& trees_;
  const Device& device_;
  std::vector<std::size_t> parameters_;
  std::vector<SizeSource> size_sources_;
  std::size_t room_bytes_ = 0;
  mutable std::optional<Descriptors> descriptors_;
};

}  // namespace ktune::detail
