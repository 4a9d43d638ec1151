#include "plugins/opencl/busy_queues.hpp"

#include <algorithm>
#include <map>

#include "plugins/opencl/context.hpp"

namespace ktune::plugin::opencl {

std::shared_ptr<BusyQueues> BusyQueues::of(cl_context context) {
  struct Known {
    std::mutex mutex;
    std::map<cl_context, std::weak_ptr<BusyQueues>> queues;
  };
  static Known& known = *new Known;
  const std::scoped_lock lock(known.mutex);
  std::erase_if(known.queues, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<BusyQueues> queues = known.queues[context].lock();
  if (!queues) known.queues[context] = queues = std::make_shared<BusyQueues>();
  return queues;
}

void BusyQueues::add(cl_command_queue queue) {
  // An application that makes a queue for each task, and never copies, must not fill the list.
  constexpr std::size_t many = 32;
  const std::scoped_lock lock(mutex_);
  const auto known =
      std::ranges::find(queues_, queue, [](const Busy& busy) { return busy.queue.get(); });
  if (known != queues_.end()) {
    known->mark.reset();
  } else {
    if (queues_.size() >= many) forget_idle();
    check(api().clRetainCommandQueue(queue), "keep the queue", KTUNE_ERROR_INVALID);
    queues_.push_back({Owned<cl_command_queue>(queue), nullptr});
  }
  latest_ = queue;
}

void BusyQueues::forget_idle() {
  latest_ = nullptr;
  for (Busy& busy : queues_) {
    if (!busy.mark) busy.mark = Context::mark(busy.queue.get());
  }
  std::erase_if(queues_, [](const Busy& busy) { return has_happened(busy.mark.get()); });
}

std::vector<Owned<cl_command_queue>> BusyQueues::take_all_but(cl_command_queue own) {
  const std::scoped_lock lock(mutex_);
  if (latest_ != own) latest_ = nullptr;
  std::vector<Owned<cl_command_queue>> taken;
  for (Busy& busy : queues_) {
    if (busy.queue.get() != own) taken.push_back(std::move(busy.queue));
  }
  std::erase_if(queues_, [](const Busy& busy) { return !busy.queue; });
  return taken;
}

}  // namespace ktune::plugin::opencl
