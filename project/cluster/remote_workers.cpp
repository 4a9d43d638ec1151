#include "project/cluster/remote_workers.hpp"

#include <fmt/core.h>

#include <ktune/stop.hpp>

#include "base/process.hpp"

namespace ktune::detail {

class RemoteWorkers::Remote final : public Worker {
 public:
  Remote(std::shared_ptr<RemoteWorkers> workers, int rank, std::uint64_t id, const Backend* backend)
      : owner_(std::move(workers)),
        rank_(rank),
        id_(id),
        backend_(backend == nullptr ? "" : backend->name()) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
  ~Remote() override { end(); }

  bool ready() const override { return !ended_; }

  std::string exchange(const std::string& request, Seconds limit,
                       const std::function<void()>& waiting) override {
    if (ended_) throw WorkerLost("the worker has ended", false);
    std::future<WorkerReply> future = owner_->expect(id_);
    owner_->loop_.send(rank_, encode(WorkerCommand{WorkerCommand::Kind::call, id_, backend_,
                                                   limit.count(), request}));
    await(future, limit, waiting);
    WorkerReply answer = future.get();
    if (answer.kind == WorkerReply::Kind::reply) return std::move(answer.text);
    if (answer.kind == WorkerReply::Kind::plugin_failure)
      throw PluginFailure(answer.code, answer.text);
    end();
    throw WorkerLost(fmt::format("on rank {}, {}", rank_, answer.text),
                     answer.kind == WorkerReply::Kind::timed_out);
  }

 private:
  /// The rank itself keeps the limit. This only outlasts a rank that has stopped.
  void await(const std::future<WorkerReply>& future, Seconds limit,
             const std::function<void()>& waiting) {
    constexpr Seconds grace{60};
    constexpr Seconds slice{0.05};
    constexpr int slices_between_signs = 10;
    for (int slices = 1; future.wait_for(slice) != std::future_status::ready; ++slices) {
      if (stop_requested()) {
        end();
        throw Stopped();
      }
      if (slices * slice > limit + grace) {
        end();
        throw WorkerLost(fmt::format("rank {} does not answer", rank_), true);
      }
      if (waiting && slices % slices_between_signs == 0) waiting();
    }
  }

  void end() {
    if (!std::exchange(ended_, true)) owner_->dismiss(rank_, id_);
  }

  std::shared_ptr<RemoteWorkers> owner_;
  int rank_;
  std::uint64_t id_;
  std::string backend_;
  bool ended_ = false;
};

std::unique_ptr<Worker> RemoteWorkers::start_worker(int rank, const Backend* backend) {
  const std::scoped_lock lock(mutex_);
  return std::make_unique<Remote>(shared_from_this(), rank, ++started_, backend);
}

std::future<WorkerReply> RemoteWorkers::expect(std::uint64_t worker) {
  const std::scoped_lock lock(mutex_);
  if (has_failed_) throw Error("the other ranks no longer serve this session");
  return (awaited_[worker] = {}).get_future();
}

void RemoteWorkers::dismiss(int rank, std::uint64_t worker) {
  const std::scoped_lock lock(mutex_);
  awaited_.erase(worker);
  if (!has_failed_) loop_.send(rank, encode(WorkerCommand{WorkerCommand::Kind::close, worker}));
}

void RemoteWorkers::deliver(WorkerReply answer) {
  const std::scoped_lock lock(mutex_);
  if (auto awaited = awaited_.extract(answer.worker)) awaited.mapped().set_value(std::move(answer));
}

void RemoteWorkers::fail_all() {
  const std::scoped_lock lock(mutex_);
  has_failed_ = true;
  for (auto& [worker, promise] : std::exchange(awaited_, {}))
    promise.set_value({worker, WorkerReply::Kind::lost, 0, "the transport has failed"});
}

}  // namespace ktune::detail
