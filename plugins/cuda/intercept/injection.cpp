// The library that CUDA_INJECTION64_PATH has the driver load into a program. It prints nothing, and
// whatever fails here, the program goes on.

#include <unistd.h>

#include <thread>

#include "plugins/cuda/intercept/call.hpp"
#include "plugins/cuda/intercept/kernels.hpp"
#include "plugins/cuda/intercept/resting_device.hpp"
#include "plugins/cuda/intercept/tracing.hpp"

namespace ktune::plugin::cuda {
namespace {

using namespace std::chrono_literals;

constexpr CUpti_CallbackId graph_calls[] = {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                            CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
constexpr CUpti_CallbackId begin_calls[] = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
constexpr CUpti_CallbackId end_calls[] = {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                          CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};

bool is_among(CUpti_CallbackId id, std::span<const CUpti_CallbackId> calls) {
  return std::ranges::find(calls, id) != calls.end();
}

CUresult result_of(const CUpti_CallbackData& call) {
  return *static_cast<const CUresult*>(call.functionReturnValue);
}

class Interceptor {
 public:
  explicit Interceptor(intercept::Ledger& ledger) : ledger_(ledger) {
    CUpti_SubscriberHandle subscriber = nullptr;
    cupti_.check(cupti_.subscribe(&subscriber, receive, this));
    tracing_ = std::make_unique<Tracing>(cupti_);
    cupti_.check(cupti_.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                        CUPTI_CBID_RESOURCE_MODULE_LOADED));
    for (const auto calls : std::initializer_list<std::span<const CUpti_CallbackId>>{
             launch_calls, graph_calls, begin_calls, end_calls}) {
      for (const CUpti_CallbackId id : calls)
        cupti_.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }

  void at_exit() {
    // A child of a fork has none of this, and a signal's handler may exit within a launch.
    if (getpid() != process_) return;
    const std::unique_lock lock(mutex_, 2s);
    if (lock) ledger_.write_summary(tracing_->measured(true), {});
  }

 private:
  /// A launch that is being stored. It holds up the launches of all other threads.
  struct Pending {
    std::unique_lock<std::timed_mutex> lock;
    intercept::Kernel& kernel;
    std::unique_ptr<intercept::Snapshot> snapshot;
  };

  static void receive(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void* data) {
    const int error_number = errno;
    try {
      auto& interceptor = *static_cast<Interceptor*>(self);
      if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        interceptor.on_call(id, *static_cast<const CUpti_CallbackData*>(data));
      } else {
        const auto& module = *static_cast<const CUpti_ModuleResourceData*>(
            static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
        interceptor.modules_.add({module.pCubin, module.cubinSize});
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the summary shows the gap.
    }
    errno = error_number;
  }

  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    const bool is_entry = call.callbackSite == CUPTI_API_ENTER;
    if (is_among(id, launch_calls)) {
      if (is_entry) {
        *call.correlationData = reinterpret_cast<std::uintptr_t>(before_launch(id, call).release());
      } else if (*call.correlationData != 0) {
        after_launch(*std::unique_ptr<Pending>(reinterpret_cast<Pending*>(*call.correlationData)),
                     call);
      }
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (is_among(id, graph_calls)) {
      if (is_entry) tracing_->before_graph();
    } else if (is_among(id, begin_calls)) {
      recordings_ += is_entry ? 1 : result_of(call) != CUDA_SUCCESS ? -1 : 0;
    } else if (!is_entry && (result_of(call) == CUDA_SUCCESS ||
                             result_of(call) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)) {
      --recordings_;
    }
  }

  bool is_recorded(const LaunchCall& call) const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (recordings_ > 0) driver_.stream_is_capturing(call.stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  std::unique_ptr<Pending> before_launch(CUpti_CallbackId id, const CUpti_CallbackData& data) {
    *data.correlationData = 0;
    const LaunchCall call(id, data.functionParams);
    if (data.symbolName == nullptr || call.function == nullptr) return nullptr;
    std::unique_lock lock(mutex_);
    intercept::Kernel* kernel = ledger_.find(data.symbolName);
    if (kernel == nullptr)
      kernel = &ledger_.add(
          data.symbolName,
          describe_kernel(driver_, function_of(driver_, call.function), data.symbolName));
    if (is_recorded(call)) return nullptr;
    tracing_->before_kernel(kernel->launches);
    if (tracing_->now() > next_summary_) summarize();
    // Waiting for the device would spoil any graph that is being recorded.
    if (recordings_ > 0) {
      ++kernel->launches;
      return nullptr;
    }
    call.pack(kernel->slots, arguments_);
    if (!ledger_.count(*kernel, call.geometry, arguments_)) return nullptr;
    try {
      const RestingDevice device(driver_, data.context, patience_);
      intercept::Launch launch{.backend = "cuda",
                               .model = device.model(),
                               .geometry = call.geometry,
                               .slots = kernel->slots,
                               .arguments = arguments_};
      call.add_modes(launch);
      modules_.describe(driver_, function_of(driver_, call.function), data.symbolName, launch);
      std::unique_ptr<intercept::Snapshot> snapshot = ledger_.begin(std::move(launch), device);
      return std::make_unique<Pending>(std::move(lock), *kernel, std::move(snapshot));
    } catch (...) {
      intercept::Ledger::fail(*kernel);
      summarize();
      return nullptr;
    }
  }

  void after_launch(Pending& pending, const CUpti_CallbackData& data) {
    try {
      driver_.check(result_of(data), "the program's own launch has failed");
      pending.snapshot->complete(RestingDevice(driver_, data.context, patience_));
      intercept::Ledger::keep(pending.kernel, *pending.snapshot);
    } catch (...) {
      intercept::Ledger::fail(pending.kernel);
    }
    summarize();
  }

  /// The program may be killed at any time.
  void summarize() {
    next_summary_ = Tracing::Clock::now() + 5s;
    ledger_.write_summary(tracing_->measured(false), {});
  }

  intercept::Ledger& ledger_;
  const pid_t process_ = getpid();
  const InterceptedDriver driver_;
  const Cupti cupti_;
  std::unique_ptr<Tracing> tracing_;
  Modules modules_;
  std::timed_mutex mutex_;
  int recordings_ = 0;  ///< Of graphs, that are under way.
  std::string arguments_;
  std::chrono::seconds patience_ = 30s;
  Tracing::Clock::time_point next_summary_ = Tracing::Clock::now() + 5s;
};

void start() {
  // Neither is destroyed, since the program may launch until its very end.
  auto& ledger = *new intercept::Ledger(environment("KTUNE_INTERCEPT_DIR"));
  try {
    static Interceptor& interceptor = *new Interceptor(ledger);
    ledger.write_summary({}, {});
    std::atexit([] {
      try {
        interceptor.at_exit();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): an earlier summary stands.
      }
    });
  } catch (const std::exception& error) {
    ledger.write_summary({}, error.what());
  }
}

}  // namespace
}  // namespace ktune::plugin::cuda

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name for it.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  try {
    static std::once_flag once;
    std::call_once(once, ktune::plugin::cuda::start);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere to say it.
  }
  return 1;
}
