#include "plugins/opencl/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "plugins/opencl/discovery.hpp"
#include "plugins/opencl/program.hpp"

namespace ktune::plugin::opencl {

bool has_happened(cl_event event) {
  const auto status = query<cl_int>(api().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status < 0) fail(status, "finish the device's work", KTUNE_ERROR_FAULT);
  return status == CL_COMPLETE;
}

double milliseconds_between(cl_event start, cl_profiling_info from, cl_event stop) {
  const auto nanoseconds = [](cl_event event, cl_profiling_info moment) {
    cl_long time = 0;
    check(api().clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr),
          "read the time, which needs a queue with CL_QUEUE_PROFILING_ENABLE", KTUNE_ERROR_INVALID);
    return time;
  };
  return 1e-6 * static_cast<double>(nanoseconds(stop, CL_PROFILING_COMMAND_END) -
                                    nanoseconds(start, from));
}

void check_transfer(cl_int status, const char* action) {
  const bool misuse = status == CL_INVALID_VALUE || status == CL_INVALID_MEM_OBJECT ||
                      status == CL_INVALID_CONTEXT || status == CL_MEM_COPY_OVERLAP;
  check(status, action, misuse ? KTUNE_ERROR_INVALID : KTUNE_ERROR_FAULT);
}

Context::Context(const Device& device)
    : device_(&device),
      context_(create_context(device)),
      queue_(create_queue()),
      busy_(BusyQueues::of(get())) {}

Context::Context(const Device& device, cl_context context, cl_command_queue queue)
    : device_(&device), busy_(BusyQueues::of(context)) {
  check(api().clRetainContext(context), "adopt the context", KTUNE_ERROR_INVALID);
  context_.reset(context);
  if (queue == nullptr) {
    queue_ = create_queue();
  } else {
    check(api().clRetainCommandQueue(queue), "adopt the queue", KTUNE_ERROR_INVALID);
    queue_.reset(queue);
  }
}

Owned<cl_command_queue> Context::create_queue() const {
  cl_int status = CL_SUCCESS;
  Owned<cl_command_queue> queue(
      api().clCreateCommandQueue(get(), device_->id, CL_QUEUE_PROFILING_ENABLE, &status));
  check(status, "create a command queue");
  return queue;
}

cl_command_queue Context::spare_queue() {
  std::call_once(spare_created_, [&] { spare_ = create_queue(); });
  return spare_.get();
}

cl_mem Context::allocate(std::size_t size) {
  const ktune_device_info& limits = device_->limits;
  if (size > limits.max_allocation_bytes) {
    throw Failure(KTUNE_ERROR_OUT_OF_MEMORY,
                  fmt::format("cannot allocate {} bytes: {} allows {} in one buffer", size,
                              device_->name, limits.max_allocation_bytes));
  }
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> memory(api().clCreateBuffer(get(), CL_MEM_READ_WRITE, size, nullptr, &status));
  if (status == CL_SUCCESS && limits.type == KTUNE_DEVICE_GPU) {
    // GPU drivers find the memory only when it is first used.
    const char zero = 0;
    status = api().clEnqueueWriteBuffer(spare_queue(), memory.get(), CL_TRUE, 0, 1, &zero, 0,
                                        nullptr, nullptr);
    if (status == CL_SUCCESS) status = api().clFinish(spare_queue());
  }
  if (status != CL_SUCCESS) {
    fail(status, fmt::format("allocate {} bytes on {}", size, device_->name),
         size == 0 ? KTUNE_ERROR_INVALID : KTUNE_ERROR_OUT_OF_MEMORY);
  }
  return memory.release();
}

void Context::write(cl_mem to, std::size_t offset, const void* from, std::size_t size) {
  if (size == 0) return;
  finish_streams();
  check_transfer(
      api().clEnqueueWriteBuffer(queue(), to, CL_TRUE, offset, size, from, 0, nullptr, nullptr),
      "write to the buffer");
  // A blocking write may return as soon as the driver has a copy of the bytes.
  finish(queue());
}

void Context::read(void* to, cl_mem from, std::size_t offset, std::size_t size) {
  if (size == 0) return;
  finish_streams();
  check_transfer(
      api().clEnqueueReadBuffer(queue(), from, CL_TRUE, offset, size, to, 0, nullptr, nullptr),
      "read the buffer");
}

void Context::copy(cl_mem to, cl_mem from, std::size_t size) {
  if (size == 0) return;
  finish_streams();
  check_transfer(api().clEnqueueCopyBuffer(queue(), from, to, 0, 0, size, 0, nullptr, nullptr),
                 "copy the buffer");
  finish(queue());
}

std::size_t Context::size_of(cl_mem memory) {
  std::size_t size = 0;
  check(api().clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, nullptr),
        "find the buffer's size", KTUNE_ERROR_INVALID);
  return size;
}

cl_mem Context::create_view(cl_mem memory, std::size_t offset, std::size_t size) const {
  // NVIDIA's driver does not check this.
  if (const std::size_t whole = size_of(memory); offset > whole || size > whole - offset)
    throw Failure(KTUNE_ERROR_INVALID, "the view reaches past the end of its buffer");
  // A sub-buffer can have none of its own, but the buffer that it is part of can.
  const auto about = api().clGetMemObjectInfo;
  auto* const parent = query<cl_mem>(about, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
  const cl_buffer_region region{query<std::size_t>(about, memory, CL_MEM_OFFSET) + offset, size};
  if (const std::size_t alignment =
          query<cl_uint>(api().clGetDeviceInfo, device_->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
      alignment > 1 && region.origin % alignment != 0) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("OpenCL needs a multiple of {} there", alignment));
  }
  cl_int status = CL_SUCCESS;
  cl_mem view = api().clCreateSubBuffer(parent != nullptr ? parent : memory, 0,
                                        CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  check(status, "take a part of the buffer", KTUNE_ERROR_INVALID);
  return view;
}

void Context::write_async(cl_mem to, std::size_t offset, const void* from, std::size_t size,
                          ktune_stream stream) const {
  check_transfer(api().clEnqueueWriteBuffer(queue(stream), to, CL_FALSE, offset, size, from, 0,
                                            nullptr, nullptr),
                 "write to the buffer");
  note_work(queue(stream));
  check_transfer(api().clFlush(queue(stream)), "start the copy");
}

void Context::read_async(void* to, cl_mem from, std::size_t offset, std::size_t size,
                         ktune_stream stream) const {
  check_transfer(api().clEnqueueReadBuffer(queue(stream), from, CL_FALSE, offset, size, to, 0,
                                           nullptr, nullptr),
                 "read the buffer");
  note_work(queue(stream));
  check_transfer(api().clFlush(queue(stream)), "start the copy");
}

// OpenCL has no call for it, but GPU drivers pin such a buffer and know its address while mapped.
void* Context::allocate_pinned(std::size_t size) {
  constexpr std::size_t alignment = 128;
  const std::size_t padded = size + alignment;
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(api().clCreateBuffer(get(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                            padded, nullptr, &status));
  check(status, "allocate host memory", KTUNE_ERROR_OUT_OF_MEMORY);
  void* const mapped =
      api().clEnqueueMapBuffer(spare_queue(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               padded, 0, nullptr, nullptr, &status);
  check(status, "map host memory", KTUNE_ERROR_OUT_OF_MEMORY);
  const std::scoped_lock lock(pinned_mutex_);
  pinned_.emplace(mapped, std::move(buffer));
  return static_cast<char*>(mapped) + -reinterpret_cast<std::uintptr_t>(mapped) % alignment;
}

void Context::release_pinned(void* memory) {
  std::unique_lock lock(pinned_mutex_);
  const auto entry = pinned_.extract(std::prev(pinned_.upper_bound(memory)));
  lock.unlock();
  synchronize(nullptr);
  api().clEnqueueUnmapMemObject(spare_queue(), entry.mapped().get(), entry.key(), 0, nullptr,
                                nullptr);
  api().clFinish(spare_queue());
}

Owned<cl_event> Context::mark(cl_command_queue queue) {
  cl_event event = nullptr;
  check(api().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "record an event",
        KTUNE_ERROR_FAULT);
  Owned<cl_event> owned(event);
  check(api().clFlush(queue), "record an event", KTUNE_ERROR_FAULT);
  return owned;
}

void Context::wait(cl_event event, const char* action) const {
  // OpenCL leaves it to the driver whether a wait spins, and NVIDIA's does. Polling adds at most a
  // sixteenth to a wait, or a millisecond.
  using namespace std::chrono;
  const auto start = steady_clock::now();
  while (blocking_ && device_->driver != Driver::oclgrind && !has_happened(event)) {
    std::this_thread::sleep_for(std::clamp<nanoseconds>((steady_clock::now() - start) / 16,
                                                        microseconds(20), milliseconds(1)));
  }
  check(api().clWaitForEvents(1, &event), action, KTUNE_ERROR_FAULT);
}

void Context::finish(cl_command_queue queue) const {
  constexpr const char* action = "finish the device's work";
  if (blocking_) wait(mark(queue).get(), action);
  check(api().clFinish(queue), action, KTUNE_ERROR_FAULT);
}

cl_command_queue Context::create_stream() {
  Owned<cl_command_queue> stream = create_queue();
  const std::scoped_lock lock(streams_mutex_);
  return streams_.emplace_back(std::move(stream)).get();
}

void Context::release_stream(cl_command_queue stream) {
  // Later copies must still follow its work. A fault shows again on the other queues.
  api().clFinish(stream);
  const std::scoped_lock lock(streams_mutex_);
  std::erase_if(streams_, [&](const auto& owned) { return owned.get() == stream; });
}

void Context::synchronize(cl_command_queue stream) {
  if (stream == nullptr) finish_streams();
  finish(queue(stream));
}

void Context::finish_streams() {
  busy_->drain(queue(), [this](cl_command_queue busy) { finish(busy); });
  const std::shared_lock lock(streams_mutex_);
  for (const auto& stream : streams_) finish(stream.get());
  if (blocking_) finish(queue());
}

Adopted::Adopted(const ktune_native& native)
    : context(static_cast<cl_context>(native.context)),
      queue(static_cast<cl_command_queue>(native.stream)) {
  const auto require = [](bool condition, const char* message) {
    if (!condition) throw Failure(KTUNE_ERROR_INVALID, message);
  };
  require(context != nullptr || queue != nullptr, "give a cl_context or a cl_command_queue");
  auto* id = static_cast<cl_device_id>(native.device);
  if (queue != nullptr) {
    const auto getter = api().clGetCommandQueueInfo;
    auto* its_context = query<cl_context>(getter, queue, CL_QUEUE_CONTEXT);
    require(context == nullptr || context == its_context, "the queue belongs to another context");
    require((query<cl_command_queue_properties>(getter, queue, CL_QUEUE_PROPERTIES) &
             CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
            "the queue runs its work out of order; give ktune one that runs it in order");
    context = its_context;
    id = query<cl_device_id>(getter, queue, CL_QUEUE_DEVICE);
  }
  const auto members =
      query_list<cl_device_id>(api().clGetContextInfo, context, CL_CONTEXT_DEVICES);
  if (id == nullptr) id = members.at(0);
  require(std::ranges::count(members, id) > 0, "the device is not one of the context's");
  const auto found = std::ranges::find(devices(), id, &Device::id);
  require(found != devices().end(), "the context's device is a sub-device, or is not listed");
  device = &*found;
}

}  // namespace ktune::plugin::opencl
