// The collective get, over the caller's own means of sending.

#include <algorithm>
#include <chrono>
#include <ktune/detail/broadcast.hpp>
#include <thread>

#include "c/objects.hpp"

using namespace ktune;
using namespace ktune::c;

namespace {

/// Room for any broadcast_key. A process that cannot make its key must still know how much to send.
constexpr std::size_t key_bytes = 128;

/// Waits asleep, since spinning would take a core from the compiler that is being waited for.
void complete(const ktune_group_t& group, ktune_error_t* started) {
  using std::chrono::microseconds;
  c::raise(started);
  for (microseconds nap{0};; nap = std::min(nap + microseconds(10), microseconds(2000))) {
    std::int32_t done = 0;
    c::raise(group.test(group.self, &done));
    if (done != 0) return;
    std::this_thread::sleep_for(nap);
  }
}

/// Splits the group by key, and gives whether this process is the first of its part.
bool join_alike(const ktune_group_t& group, std::string key) {
  key.resize(key_bytes);
  std::string keys(key_bytes * group.size, '\0');
  complete(group, group.start_gather(group.self, key.data(), keys.data(), key_bytes));
  std::int32_t first = 0;
  while (first < group.rank && keys.compare(key_bytes * first, key_bytes, key) != 0) ++first;
  c::raise(group.split(group.self, first));
  return first == group.rank;
}

void broadcast(const ktune_group_t& group, std::string& packed) {
  std::uint64_t bytes = packed.size();
  complete(group, group.start_broadcast(group.self, &bytes, sizeof bytes));
  if (bytes > INT32_MAX) throw Error("a message of 2 GiB or more cannot be sent");
  packed.resize(bytes);
  complete(group,
           group.start_broadcast(group.self, packed.data(), static_cast<std::int32_t>(bytes)));
}

/// `Source` is the handle of a kernel or of a step.
template <class Source, class Made>
auto get_together(const ktune_session_t* session, const Source* source, const char* name,
                  const ktune_device_t* device, const ktune_group_t* given, Made** function) {
  if (function != nullptr) *function = nullptr;
  const ktune_group_t& group = need_struct(given, "group");
  if (group.rank < 0 || group.rank >= group.size || group.start_gather == nullptr ||
      group.split == nullptr || group.start_broadcast == nullptr || group.test == nullptr)
    refuse("group", "lacks a function, or has a rank outside its size");
  std::string key;
  try {
    need(function, "function");
    session_or_default(session);
    key = detail::broadcast_key(need(source, name).what, need(device, "device").device);
  } catch (...) {
    join_alike(group, {});  // Or the others would wait for ever.
    throw;
  }
  const Session& own = session_or_default(session);
  std::string packed =
      join_alike(group, key) ? detail::pack_broadcast(own, source->what, device->device) : "";
  broadcast(group, packed);
  return detail::open_broadcast(own, source->what, device->device, packed);
}

}  // namespace

ktune_error_t* ktune_group_get(const ktune_session_t* session, const ktune_kernel_t* kernel,
                               const ktune_device_t* device, const ktune_group_t* group,
                               ktune_function_t** function) {
  return guard(__func__, [&] {
    Function got = get_together(session, kernel, "kernel", device, group, function);
    *function = make<ktune_function_t>(std::move(got));
  });
}

ktune_error_t* ktune_group_get_step(const ktune_session_t* session, const ktune_step_t* step,
                                    const ktune_device_t* device, const ktune_group_t* group,
                                    ktune_step_function_t** function) {
  return guard(__func__, [&] {
    StepFunction got = get_together(session, step, "step", device, group, function);
    *function = make<ktune_step_function_t>(std::move(got), *step);
  });
}
