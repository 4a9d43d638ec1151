#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <ktune/stop.hpp>

#include "core/runtime/workers/ranks.hpp"

namespace ktune::detail {
namespace {

TEST(Ranks, AStopWhileReservingARankLeavesItFree) {
  Ranks ranks(Seconds(10), 1);
  int asked = 0;
  ranks.add([&](const Backend*) -> std::unique_ptr<Worker> {
    ++asked;
    throw Stopped();
  });
  const Target& target = ranks.own().toolchain.target("host:native");
  EXPECT_THROW(Ranks::Reservation(ranks, target, false), Stopped);
  EXPECT_THROW(Ranks::Reservation(ranks, target, false), Stopped);
  EXPECT_EQ(asked, 2);
}

/// Gives a real worker to the pool, and returns what tells when it has ended.
std::future<void> add_worker(WorkerPool& pool) {
  struct Watched : Worker {
    ~Watched() override { ended.set_value(); }
    std::string exchange(const std::string& request, Seconds limit,
                         const std::function<void()>& waiting) override {
      return real->exchange(request, limit, waiting);
    }
    bool ready() const override { return real->ready(); }

    std::unique_ptr<Worker> real = start_worker(nullptr);
    std::promise<void> ended;
  };
  auto worker = std::make_unique<Watched>();
  std::future<void> ended = worker->ended.get_future();
  WorkerPool::Lease(pool, nullptr, {}).worker = std::move(worker);
  return ended;
}

bool happens(const std::future<void>& event) {
  return event.wait_for(std::chrono::minutes(2)) == std::future_status::ready;
}

TEST(WorkerPools, AWorkerIsReusedUntilThePoolIsEmptied) {
  WorkerPool pool(1, Seconds(3600));
  const std::future<void> ended = add_worker(pool);
  EXPECT_NE(WorkerPool::Lease(pool, nullptr, {}).worker, nullptr);
  pool.end_idle_workers();
  EXPECT_TRUE(happens(ended));
  EXPECT_EQ(WorkerPool::Lease(pool, nullptr, {}).worker, nullptr);
}

TEST(WorkerPools, IdleWorkersRetireAgainAndAgain) {
  WorkerPool pool(1, Seconds(0.01));
  for (int round = 0; round < 3; ++round) EXPECT_TRUE(happens(add_worker(pool)));
}

TEST(WorkerPools, ALeaseBeyondTheMostWaitsAndCanBeStopped) {
  WorkerPool pool(1);
  std::optional<WorkerPool::Lease> first(std::in_place, pool, nullptr, nullptr);
  {
    std::stop_source source;
    const StopScope stoppable(source.get_token());
    EXPECT_THROW(WorkerPool::Lease(pool, nullptr, [&] { source.request_stop(); }), Stopped);
  }
  const WorkerPool::Lease second(pool, nullptr, [&] { first.reset(); });
  EXPECT_EQ(pool.in_use(), 1);
}

TEST(WorkerPools, AChildOfForkHasNeitherItsParentsWorkersNorItsLeases) {
  auto pool = std::make_unique<WorkerPool>(2, Seconds(3600));
  const WorkerPool::Lease held(*pool, nullptr, {});
  add_worker(*pool);
  const pid_t child = fork();
  if (child == 0) {
    const bool is_empty = pool->in_use() == 0 && !WorkerPool::Lease(*pool, nullptr, {}).worker;
    pool.reset();
    _exit(is_empty ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_NE(WorkerPool::Lease(*pool, nullptr, {}).worker, nullptr);
}

}  // namespace
}  // namespace ktune::detail
