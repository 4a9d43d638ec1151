#pragma once

// ktune in an MPI application. libktune does not link MPI: this header uses the application's.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <ktune/cluster.hpp>
#include <ktune/detail/broadcast.hpp>
#include <list>
#include <thread>

namespace ktune::mpi {

namespace detail {

inline void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("MPI failed: " + text.substr(0, length));
}

inline int count_of(std::size_t bytes) {
  if (bytes > INT_MAX) throw Error("a message of 2 GiB or more cannot be sent");
  return static_cast<int>(bytes);
}

/// MPI's own waits spin, which would take a core from the compiler that is being waited for.
inline void wait_asleep(MPI_Request& request) {
  using std::chrono::microseconds;
  for (microseconds nap{0};; nap = std::min(nap + microseconds(10), microseconds(2000))) {
    int done = 0;
    check(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return;
    std::this_thread::sleep_for(nap);
  }
}

/// Owns a part of a communicator, so that its messages never meet the application's.
class Group {
 public:
  Group(MPI_Comm whole, int colour) {
    check(MPI_Comm_split(whole, colour, 0, &communicator));
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { MPI_Comm_free(&communicator); }

  /// From its first rank.
  void broadcast(void* bytes, std::size_t count) const {
    MPI_Request request{};
    check(MPI_Ibcast(bytes, count_of(count), MPI_BYTE, 0, communicator, &request));
    wait_asleep(request);
  }

  MPI_Comm communicator = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
};

/// `what` is a Kernel or a Step.
template <class What>
auto get(const What& what, const Device& device, MPI_Comm communicator, const Session& session) {
  int size = 0;
  check(MPI_Comm_size(communicator, &size));
  const std::string key = ktune::detail::broadcast_key(what, device);
  const int length = count_of(key.size());
  std::string keys(key.size() * size, '\0');
  MPI_Request request{};
  check(MPI_Iallgather(key.data(), length, MPI_BYTE, keys.data(), length, MPI_BYTE, communicator,
                       &request));
  wait_asleep(request);
  int first = 0;
  while (keys.compare(key.size() * first, key.size(), key) != 0) ++first;

  const Group alike(communicator, first);
  std::string packed = alike.rank == 0 ? ktune::detail::pack_broadcast(session, what, device) : "";
  std::uint64_t bytes = packed.size();
  alike.broadcast(&bytes, sizeof bytes);
  packed.resize(bytes);
  alike.broadcast(packed.data(), packed.size());
  return ktune::detail::open_broadcast(session, what, device, packed);
}

}  // namespace detail

/// A collective Session::get. Of the ranks that ask for one kernel and target, the first compiles
/// or reads it, and the others receive its binaries and tuning records, so all launch alike. If
/// that rank fails, they all throw its error. Later records apply only after another call.
inline Function get(const Kernel& kernel, const Device& device, MPI_Comm communicator,
                    const Session& session = Jit::session()) {
  return detail::get(kernel, device, communicator, session);
}

inline StepFunction get(const Step& step, const Device& device, MPI_Comm communicator,
                        const Session& session = Jit::session()) {
  return detail::get(step, device, communicator, session);
}

/// For share_work, which needs MPI_THREAD_FUNNELED. Making and destroying one are collective.
class Transport final : public ktune::Transport {
 public:
  explicit Transport(MPI_Comm communicator) : group_(communicator, 0) {}
  ~Transport() override {
    for (Sending& sending : sendings_) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
  }

  int rank() const override { return group_.rank; }
  int size() const override { return group_.size; }

  void send(int to, std::string bytes) override {
    const int count = detail::count_of(bytes.size());
    Sending& sending = sendings_.emplace_back(Sending{std::move(bytes)});
    detail::check(MPI_Isend(sending.bytes.data(), count, MPI_BYTE, to, 0, group_.communicator,
                            &sending.request));
  }

  std::optional<Message> receive() override {
    sendings_.remove_if([](Sending& sending) {
      int done = 0;
      detail::check(MPI_Test(&sending.request, &done, MPI_STATUS_IGNORE));
      return done != 0;
    });
    int arrived = 0;
    int count = 0;
    MPI_Status status{};
    detail::check(MPI_Iprobe(MPI_ANY_SOURCE, 0, group_.communicator, &arrived, &status));
    if (arrived == 0) return std::nullopt;
    detail::check(MPI_Get_count(&status, MPI_BYTE, &count));
    Message message{status.MPI_SOURCE, std::string(count, '\0')};
    detail::check(MPI_Recv(message.bytes.data(), count, MPI_BYTE, message.from, 0,
                           group_.communicator, MPI_STATUS_IGNORE));
    return message;
  }

 private:
  struct Sending {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  detail::Group group_;
  std::list<Sending> sendings_;
};

}  // namespace ktune::mpi
