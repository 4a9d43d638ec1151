#include <fmt/core.h>
#include <sched.h>

#include <ktune/cluster.hpp>

#include "base/process.hpp"
#include "jit/session_state.hpp"
#include "project/cluster/remote_workers.hpp"
#include "project/cluster/service.hpp"

namespace ktune {

using namespace detail;

namespace {

/// Rank 0 has a thread for each compile.
constexpr std::size_t most_cluster_jobs = 2048;

RankInfo own_info() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return {KTUNE_VERSION,
          host_name(),
          {reinterpret_cast<const char*>(&cores), sizeof cores},
          core_count()};
}

/// A session that uses the workers of all these ranks.
Session session_over(const std::vector<RankInfo>& infos, RemoteWorkers& workers,
                     SessionOptions options) {
  std::map<std::string, std::size_t> sharers;
  for (const RankInfo& info : infos) {
    if (info.release != KTUNE_VERSION) {
      throw InputError(fmt::format("{} has ktune {}, and rank 0 has {}", info.host, info.release,
                                   KTUNE_VERSION));
    }
    ++sharers[info.host + info.cores];
  }
  const std::size_t given = std::exchange(options.jobs, 0);
  const auto jobs_of = [&](const RankInfo& info) {
    return given != 0 ? given
                      : std::max<std::size_t>(1, info.core_count / sharers[info.host + info.cores]);
  };
  for (const RankInfo& info : infos)
    options.jobs = std::min(options.jobs + jobs_of(info), most_cluster_jobs);

  const Session session(options);
  Ranks& ranks = services_of(session).ranks;
  std::map<std::string, std::size_t> neighbours;
  for (std::size_t rank = 0; rank < infos.size(); ++rank) {
    const auto start = [workers = workers.shared_from_this(), rank](const Backend* backend) {
      return workers->start_worker(static_cast<int>(rank), backend);
    };
    Rank& added = rank == 0 ? ranks.own() : ranks.add(start);
    added.name = fmt::format("rank {} on {}", rank, infos[rank].host);
    added.jobs = jobs_of(infos[rank]);
    added.local_rank = neighbours[infos[rank].host]++;
  }
  return session;
}

void lead(Transport& transport, const SessionOptions& options,
          const std::function<void(const Session&)>& work) {
  const auto workers = std::make_shared<RemoteWorkers>();
  MessageLoop& loop = workers->loop();
  std::vector<RankInfo> infos(transport.size(), own_info());
  int others = 0;
  loop.run(
      transport,
      [&](const Transport::Message& message) {
        infos.at(message.from) = decode<RankInfo>(message.bytes);
        ++others;
      },
      [&] { return others == transport.size() - 1; });

  const auto deliver = [&](const Transport::Message& message) {
    if (message.bytes.empty()) {
      --others;
    } else {
      workers->deliver(decode<WorkerReply>(message.bytes));
    }
  };
  std::future<void> outcome =
      std::async(std::launch::async, [&] { work(session_over(infos, *workers, options)); });
  try {
    loop.run(transport, deliver,
             [&] { return outcome.wait_for(Seconds(0)) == std::future_status::ready; });
  } catch (...) {
    workers->fail_all();
    throw;
  }
  workers->fail_all();
  for (int rank = 1; rank < transport.size(); ++rank) loop.send(rank, encode(WorkerCommand{}));
  loop.run(transport, deliver, [&] { return others == 0; });
  outcome.get();
}

}  // namespace

void share_work(Transport& transport, const SessionOptions& options,
                const std::function<void(const Session&)>& work) {
  if (transport.rank() == 0) return lead(transport, options, work);
  transport.send(0, encode(own_info()));
  serve_rank_zero(transport);
}

}  // namespace ktune
