#include "jit/cluster/service.hpp"

#include <ktune/stop.hpp>
#include <map>
#include <thread>

#include "core/runtime/workers/worker.hpp"
#include "jit/cluster/messages.hpp"
#include "jit/cluster/post.hpp"

namespace ktune::detail {
namespace {

/// A worker, and the thread that waits for its latest call.
struct Hired {
  std::unique_ptr<Worker> worker;
  std::jthread caller;
};

Answer run_errand(std::unique_ptr<Worker>& worker, const Errand& errand) {
  using Kind = Answer::Kind;
  try {
    if (!worker)
      worker = start_worker(errand.backend.empty() ? nullptr : &backend_named(errand.backend));
    return {errand.worker, Kind::reply, 0,
            worker->exchange(errand.request, Seconds(errand.limit_seconds), {})};
  } catch (const PluginFailure& failure) {
    return {errand.worker, Kind::plugin_failure, failure.code(), failure.what()};
  } catch (const WorkerLost& lost) {
    return {errand.worker, lost.timed_out() ? Kind::timed_out : Kind::lost, 0, lost.what()};
  } catch (const std::exception& error) {
    return {errand.worker, Kind::lost, 0, error.what()};
  }
}

}  // namespace

void serve_rank_zero(Transport& transport) {
  Post post;
  std::map<std::uint64_t, Hired> hired;
  bool stopped = false;
  const auto obey = [&](const Transport::Message& message) {
    auto errand = decode<Errand>(message.bytes);
    if (errand.kind == Errand::Kind::close) {
      hired.erase(errand.worker);
    } else if (errand.kind == Errand::Kind::stop) {
      hired.clear();
      post.send(0, {});
      stopped = true;
    } else {
      Hired& one = hired[errand.worker];
      one.caller = std::jthread([&, errand = std::move(errand)](std::stop_token stop) {
        const StopScope scope(std::move(stop));
        post.send(0, encode(run_errand(one.worker, errand)));
      });
    }
  };
  post.run(transport, obey, [&] { return stopped; });
}

}  // namespace ktune::detail
