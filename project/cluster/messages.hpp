#pragma once

// What rank 0 and the ranks that serve it say to each other.

#include <cstdint>
#include <string>

#include "base/archive.hpp"

namespace ktune::detail {

/// Each rank's first message to rank 0.
struct RankInfo {
  std::string release;
  std::string host;
  std::string cores;  ///< Those that it may run on. Ranks that give the same share them.
  std::uint64_t core_count = 1;
};
KTUNE_FIELDS(RankInfo, v.release, v.host, v.cores, v.core_count)

/// What rank 0 wants done with another rank's workers.
struct WorkerCommand {
  enum class Kind : std::uint8_t {
    call,   ///< Passes a request to a worker, which is started if it is new.
    close,  ///< Ends a worker, even in the middle of a call.
    stop,   ///< Ends them all. The rank's last message, an empty one, answers it.
  };

  Kind kind = Kind::stop;
  std::uint64_t worker = 0;
  std::string backend;
  double limit_seconds = 0;
  std::string request;
};
KTUNE_FIELDS(WorkerCommand, v.kind, v.worker, v.backend, v.limit_seconds, v.request)

/// How a call ended.
struct WorkerReply {
  enum class Kind : std::uint8_t { reply, plugin_failure, lost, timed_out };

  std::uint64_t worker = 0;
  Kind kind = Kind::reply;
  std::int32_t code = 0;
  std::string text;
};
KTUNE_FIELDS(WorkerReply, v.worker, v.kind, v.code, v.text)

}  // namespace ktune::detail
