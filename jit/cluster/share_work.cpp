#include <fmt/core.h>
#include <sched.h>

#include <ktune/cluster.hpp>

#include "base/process.hpp"
#include "jit/cluster/service.hpp"
#include "jit/cluster/switchboard.hpp"
#include "jit/session_state.hpp"

namespace ktune {

using namespace detail;

namespace {

/// Rank 0 has a thread for each compile.
constexpr std::size_t most_cluster_jobs = 2048;

Greeting own_greeting() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return {KTUNE_VERSION,
          host_name(),
          {reinterpret_cast<const char*>(&cores), sizeof cores},
          core_count()};
}

/// A session whose sites are the ranks that gave these greetings.
Session session_over(const std::vector<Greeting>& ranks, Switchboard& board,
                     SessionOptions options) {
  std::map<std::string, std::size_t> sharers;
  for (const Greeting& rank : ranks) {
    if (rank.release != KTUNE_VERSION) {
      throw InputError(fmt::format("{} has ktune {}, and rank 0 has {}", rank.host, rank.release,
                                   KTUNE_VERSION));
    }
    ++sharers[rank.host + rank.cores];
  }
  const std::size_t given = std::exchange(options.jobs, 0);
  const auto jobs_of = [&](const Greeting& rank) {
    return given != 0 ? given
                      : std::max<std::size_t>(1, rank.core_count / sharers[rank.host + rank.cores]);
  };
  for (const Greeting& rank : ranks)
    options.jobs = std::min(options.jobs + jobs_of(rank), most_cluster_jobs);

  const Session session(options);
  Sites& sites = resolver_of(session).sites();
  std::map<std::string, std::size_t> neighbours;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto start = [board = board.shared_from_this(), rank](const Backend* backend) {
      return board->start_worker(static_cast<int>(rank), backend);
    };
    Site& site = rank == 0 ? sites.home() : sites.add(start);
    site.name = fmt::format("rank {} on {}", rank, ranks[rank].host);
    site.jobs = jobs_of(ranks[rank]);
    site.local_rank = neighbours[ranks[rank].host]++;
  }
  return session;
}

void lead(Transport& transport, const SessionOptions& options,
          const std::function<void(const Session&)>& work) {
  const auto board = std::make_shared<Switchboard>();
  Post& post = board->post();
  std::vector<Greeting> ranks(transport.size(), own_greeting());
  int others = 0;
  post.run(
      transport,
      [&](const Transport::Message& message) {
        ranks.at(message.from) = decode<Greeting>(message.bytes);
        ++others;
      },
      [&] { return others == transport.size() - 1; });

  const auto deliver = [&](const Transport::Message& message) {
    if (message.bytes.empty()) {
      --others;
    } else {
      board->deliver(decode<Answer>(message.bytes));
    }
  };
  std::future<void> outcome =
      std::async(std::launch::async, [&] { work(session_over(ranks, *board, options)); });
  try {
    post.run(transport, deliver,
             [&] { return outcome.wait_for(Seconds(0)) == std::future_status::ready; });
  } catch (...) {
    board->hang_up();
    throw;
  }
  board->hang_up();
  for (int rank = 1; rank < transport.size(); ++rank) post.send(rank, encode(Errand{}));
  post.run(transport, deliver, [&] { return others == 0; });
  outcome.get();
}

}  // namespace

void share_work(Transport& transport, const SessionOptions& options,
                const std::function<void(const Session&)>& work) {
  if (transport.rank() == 0) return lead(transport, options, work);
  transport.send(0, encode(own_greeting()));
  serve_rank_zero(transport);
}

}  // namespace ktune
