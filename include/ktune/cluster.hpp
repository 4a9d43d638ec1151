#pragma once

// Sharing work among processes, over any transport. <ktune/mpi.hpp> puts it on MPI.

#include <functional>
#include <ktune/export.hpp>
#include <ktune/session.hpp>
#include <optional>
#include <string>

namespace ktune {

/// Carries messages among the ranks of a job, whole and in order. Only the thread that called
/// share_work uses it.
class Transport {
 public:
  struct Message {
    int from = 0;
    std::string bytes;
  };

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Must not wait for the receiver.
  virtual void send(int to, std::string bytes) = 0;
  /// Must not wait for a message to be sent.
  virtual std::optional<Message> receive() = 0;
};

/// For every rank to call. Rank 0 runs `work`, on another thread, with a session whose build() and
/// tune() use the compilers and devices of all ranks. The others serve it until `work` ends, and
/// touch no source and no cache. `options.jobs` is for each rank; by default the ranks share out
/// their cores. Keep nothing of the session after `work`.
KTUNE_API void share_work(Transport& transport, const SessionOptions& options,
                          const std::function<void(const Session&)>& work);

}  // namespace ktune
