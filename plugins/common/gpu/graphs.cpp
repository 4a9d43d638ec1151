#include "plugins/common/gpu/graphs.hpp"

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/context.hpp"

namespace ktune::plugin::gpu {
namespace {

/// Held from begin_graph to end_graph, so that a context has one stand-in at a time.
std::mutex one_recording;
std::atomic<std::thread::id> recording_thread;

/// The application's stream and the null stream wait for each other, so capturing it would make
/// other threads' use of the null stream an error. A detached stream stands in for it.
void begin_graph(ktune_context& context, void* stream) {
  if (stream == nullptr) throw Failure(KTUNE_ERROR_INVALID, "a graph needs a stream of its own");
  if (recording_thread == std::this_thread::get_id())
    throw Failure(KTUNE_ERROR_INVALID, "this thread is recording a graph already");
  std::unique_lock lock(one_recording);
  const Entered entered = context.enter();
  void* const stand_in = context.driver.create_stream(true);
  recording_thread = std::this_thread::get_id();
  try {
    context.driver.begin_capture(stand_in);
  } catch (...) {
    recording_thread = std::thread::id();
    context.driver.destroy_stream(stand_in);
    throw;
  }
  context.stand_in = stand_in;
  context.recorded = stream;
  lock.release();
}

void* end_graph(ktune_context& context, void* stream) {
  if (stream == nullptr || context.recorded != stream ||
      recording_thread != std::this_thread::get_id())
    throw Failure(KTUNE_ERROR_INVALID, "this thread is not recording that stream");
  const std::scoped_lock lock(std::adopt_lock, one_recording);
  context.recorded = nullptr;
  const auto finish = [&](void* stand_in) {
    context.release_stream(stand_in);
    recording_thread = std::thread::id();
  };
  const std::unique_ptr<void, decltype(finish)> stand_in(context.stand_in, finish);
  const Entered entered = context.enter();
  return context.driver.end_capture(stand_in.get());
}

}  // namespace

void let_recordings_end() {
  const auto is_anothers = [] {
    const std::thread::id thread = recording_thread;
    return thread != std::thread::id() && thread != std::this_thread::get_id();
  };
  if (!is_anothers()) return;
  // The recording thread may itself be waiting for a lock that this one holds.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (is_anothers() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

void add_graphs(ktune_plugin& table) {
  table.begin_graph = [](ktune_context* context, ktune_stream stream) {
    return guarded([&] { begin_graph(*context, stream); });
  };
  table.end_graph = [](ktune_context* context, ktune_stream stream, ktune_graph** graph) {
    return guarded([&] { *graph = static_cast<ktune_graph*>(end_graph(*context, stream)); });
  };
  table.launch_graph = [](ktune_context* context, ktune_graph* graph, ktune_stream given) {
    return guarded([&] {
      const Current current(context->driver, context->binding);
      void* const stream = context->stream_or_default(given);
      context->driver.launch_graph(graph, stream);
      context->note_work(stream);
    });
  };
  table.release_graph = [](ktune_context* context, ktune_graph* graph) {
    context->release_graph(graph);
  };
}

}  // namespace ktune::plugin::gpu
