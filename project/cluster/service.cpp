#include "project/cluster/service.hpp"

#include <ktune/stop.hpp>
#include <map>
#include <thread>

#include "core/runtime/workers/worker.hpp"
#include "project/cluster/message_loop.hpp"
#include "project/cluster/messages.hpp"

namespace ktune::detail {
namespace {

/// A worker, and the thread that waits for its latest call.
struct ServedWorker {
  std::unique_ptr<Worker> worker;
  std::jthread caller;
};

WorkerReply run_command(std::unique_ptr<Worker>& worker, const WorkerCommand& command) {
  using Kind = WorkerReply::Kind;
  try {
    if (!worker)
      worker = start_worker(command.backend.empty() ? nullptr : &backend_named(command.backend));
    return {command.worker, Kind::reply, 0,
            worker->exchange(command.request, Seconds(command.limit_seconds), {})};
  } catch (const PluginFailure& failure) {
    return {command.worker, Kind::plugin_failure, failure.code(), failure.what()};
  } catch (const WorkerLost& lost) {
    return {command.worker, lost.timed_out() ? Kind::timed_out : Kind::lost, 0, lost.what()};
  } catch (const std::exception& error) {
    return {command.worker, Kind::lost, 0, error.what()};
  }
}

}  // namespace

void serve_rank_zero(Transport& transport) {
  MessageLoop loop;
  std::map<std::uint64_t, ServedWorker> served;
  bool stopped = false;
  const auto obey = [&](const Transport::Message& message) {
    auto command = decode<WorkerCommand>(message.bytes);
    if (command.kind == WorkerCommand::Kind::close) {
      served.erase(command.worker);
    } else if (command.kind == WorkerCommand::Kind::stop) {
      served.clear();
      loop.send(0, {});
      stopped = true;
    } else {
      ServedWorker& one = served[command.worker];
      one.caller = std::jthread([&, command = std::move(command)](std::stop_token stop) {
        const StopScope scope(std::move(stop));
        loop.send(0, encode(run_command(one.worker, command)));
      });
    }
  };
  loop.run(transport, obey, [&] { return stopped; });
}

}  // namespace ktune::detail
