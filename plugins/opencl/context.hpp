#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "plugins/opencl/busy_queues.hpp"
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
  /// Has later copies follow what has just been enqueued there.
  void note_work(cl_command_queue queue) const { busy_->note(queue); }
  /// A queue with profiling that the application never sees. Its users leave it empty.
  cl_command_queue spare_queue();

  cl_mem allocate(std::size_t size);
  void write(cl_mem to, std::size_t offset, const void* from, std::size_t size);
  void read(void* to, cl_mem from, std::size_t offset, std::size_t size);
  void copy(cl_mem to, cl_mem from, std::size_t size);

  static std::size_t size_of(cl_mem memory);
  cl_mem create_view(cl_mem memory, std::size_t offset, std::size_t size) const;
  void write_async(cl_mem to, std::size_t offset, const void* from, std::size_t size,
                   ktune_stream stream) const;
  void read_async(void* to, cl_mem from, std::size_t offset, std::size_t size,
                  ktune_stream stream) const;
  void* allocate_pinned(std::size_t size);
  void release_pinned(void* memory);

  /// An event that happens when the queue has finished the work that it has now.
  static Owned<cl_event> mark(cl_command_queue queue);
  void wait(cl_event event, const char* action) const;
  bool is_blocking() const { return blocking_; }
  void set_blocking(bool blocking) { blocking_ = blocking; }

  cl_command_queue create_stream();
  void release_stream(cl_command_queue stream);
  /// Null means every queue.
  void synchronize(cl_command_queue stream);

 private:
  Owned<cl_command_queue> create_queue() const;
  void finish(cl_command_queue queue) const;
  /// Before a copy on the default queue. In blocking mode also that queue, or the copy would spin.
  void finish_streams();

  const Device* device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::shared_ptr<BusyQueues> busy_;
  std::once_flag spare_created_;
  Owned<cl_command_queue> spare_;
  std::shared_mutex streams_mutex_;
  std::vector<Owned<cl_command_queue>> streams_;
  std::atomic<bool> blocking_{false};
  std::mutex pinned_mutex_;
  std::map<void*, Owned<cl_mem>> pinned_;  ///< By the address at which each is mapped.
};

/// Fails as KTUNE_ERROR_FAULT if the work before it failed.
bool has_happened(cl_event event);
double milliseconds_between(cl_event start, cl_profiling_info from, cl_event stop);
/// A queue reports an earlier kernel's fault at the next call, as a lack of resources.
void check_transfer(cl_int status, const char* action);

/// An application's handles, checked, and completed from one another.
struct Adopted {
  explicit Adopted(const ktune_native& native);

  const Device* device = nullptr;
  cl_context context;
  cl_command_queue queue;  ///< May be null.
};

}  // namespace ktune::plugin::opencl
