#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <ktune/tuning.hpp>
#include <stop_token>
#include <string>

#include "core/base/archive.hpp"
#include "core/device/backend.hpp"
#include "core/pool/channel.hpp"

namespace ktune::detail {

/// A request is a structure with its `operation`, the type of its `Reply`, and fields. On the wire
/// it follows the operation. A reply follows a KTUNE_ERROR_*, or is 0 and then the Reply.
enum class Operation : std::uint8_t {
  list_devices,
  probe_device,
  describe_target,
  inspect,
  compile,
  specialize,
  open_trials,
  upload,
  stage,
  launch,
  verify,
  fetch,
  use_comparator,
};

/// The reply to a request that has no result.
struct Done {
  bool done = true;
};
KTUNE_FIELDS(Done, v.done)

/// A worker crashed or ran out of time. It is gone.
class WorkerLost : public Error {
 public:
  WorkerLost(const std::string& message, bool timed_out) : Error(message), timed_out_(timed_out) {}
  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

/// From now on, once the token is stopped, this thread's calls end their workers and throw Error.
void abandon_calls_on(std::stop_token token);

/// A ktune-worker process, with a private folder. Both end with this object, as does anything that
/// the process started.
class Worker {
 public:
  /// With no back end, it only inspects sources.
  explicit Worker(const Backend* backend);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Throws PluginFailure if the request failed, and WorkerLost if the worker did. `waiting` is
  /// called a few times a second meanwhile, unless the worker has been stopped.
  template <class Request>
  Request::Reply call(const Request& request, Seconds limit,
                      const std::function<void()>& waiting = {}) {
    has_compiled_ = has_compiled_ || Request::operation == Operation::compile ||
                    Request::operation == Operation::specialize;
    return decode<typename Request::Reply>(
        exchange(encode(Request::operation, request), limit, waiting));
  }

  /// Whether it can take a request: it has not ended, and belongs to this process.
  bool ready() const;
  /// A compiler may change anything in its process.
  bool has_compiled() const { return has_compiled_; }

 private:
  std::string exchange(const std::string& request, Seconds limit,
                       const std::function<void()>& waiting);
  bool is_stopped() const;
  /// Kills it, and returns how it ended.
  std::string end();

  fs::path folder_;
  Descriptor socket_;
  pid_t process_ = 0;
  std::uint32_t generation_;
  bool has_compiled_ = false;
};

}  // namespace ktune::detail
