#pragma once

#include <mutex>
#include <shared_mutex>
#include <vector>

#include "plugins/opencl/device.hpp"

namespace ktune::plugin::opencl {

/// A cl_context for one device, with its queues. Callers hold device().serialize().
class Context {
 public:
  explicit Context(const Device& device);
  /// Holds its own references to an application's handles. `queue` may be null.
  Context(const Device& device, cl_context context, cl_command_queue queue);

  const Device& device() const { return *device_; }
  cl_context get() const { return context_.get(); }
  /// The queue that a ktune_stream means.
  cl_command_queue queue(ktune_stream stream = nullptr) const {
    return stream != nullptr ? static_cast<cl_command_queue>(stream) : queue_.get();
  }
  /// A queue with profiling that the application never sees. Its users leave it empty.
  cl_command_queue spare_queue();

  cl_mem allocate(std::size_t size);
  void write(cl_mem to, std::size_t offset, const void* from, std::size_t size);
  void read(void* to, cl_mem from, std::size_t offset, std::size_t size);
  void copy(cl_mem to, cl_mem from, std::size_t size);

  cl_command_queue create_stream();
  void release_stream(cl_command_queue stream);
  /// Null means every queue.
  void synchronize(cl_command_queue stream);

 private:
  Owned<cl_command_queue> create_queue() const;
  void finish_streams();

  const Device* device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::once_flag spare_created_;
  Owned<cl_command_queue> spare_;
  std::shared_mutex streams_mutex_;
  std::vector<Owned<cl_command_queue>> streams_;
};

/// An application's handles, checked, and completed from one another.
struct Adopted {
  explicit Adopted(const ktune_native& native);

  const Device* device = nullptr;
  cl_context context;
  cl_command_queue queue;  ///< May be null.
};

}  // namespace ktune::plugin::opencl
