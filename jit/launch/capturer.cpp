#include "jit/launch/capturer.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <deque>
#include <ktune/detail/units.hpp>

#include "base/fields.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "core/work/manifest/collect.hpp"

namespace ktune::detail {

/// One item of KTUNE_CAPTURE.
struct CaptureWish : CaptureRequest {
  bool matched = false;
  std::atomic<bool> reached{false};
};

namespace {

constexpr std::size_t most_captured_sizes = 8;

/// What the environment asks of this process. Never destroyed.
struct CaptureSettings {
  std::deque<CaptureWish> wishes;
  fs::path folder;
  std::uint64_t most_bytes = 0;
  std::uint32_t generation = fork_generation();
  std::mutex mutex;
  std::vector<std::string> seen;

  static CaptureSettings& get() {
    static CaptureSettings& settings = *new CaptureSettings;
    return settings;
  }

  CaptureSettings() {
    for (const std::string& text : split(environment("KTUNE_CAPTURE"), ','))
      wishes.emplace_back(parse_capture_request(text, "KTUNE_CAPTURE"));
    if (wishes.empty()) return;
    folder = capture_folder();
    most_bytes = most_captured_bytes();
    std::atexit([] { get().warn_of_unmatched(); });
  }

  void warn_of_unmatched() {
    if (generation != fork_generation()) return;
    const std::scoped_lock lock(mutex);
    for (const CaptureWish& wish : wishes) {
      if (wish.reached) continue;
      log(Level::warning,
          fmt::format("KTUNE_CAPTURE names \"{}\", and {}", wish.name,
                      wish.matched ? fmt::format("its launch {} never came", wish.first_launch)
                                   : "no such kernel was used" + suggest(wish.name, seen)));
    }
  }
};

}  // namespace

void check_capture_size(const Origins& origins, std::uint64_t most_bytes) {
  std::uint64_t bytes = 0;
  for (const auto& [memory, length] : origins) bytes += length;
  if (bytes > most_bytes)
    throw Error(fmt::format("its buffers have {}, and KTUNE_CAPTURE_SIZE allows {}",
                            format_bytes(bytes), format_bytes(most_bytes)));
}

std::unique_ptr<Capturer> Capturer::for_kernel(const DefinitionPtr& definition) {
  CaptureSettings& settings = CaptureSettings::get();
  if (settings.wishes.empty() || definition->capture) return nullptr;
  const std::scoped_lock lock(settings.mutex);
  add_once(settings.seen, definition->name);
  std::vector<CaptureWish*> wishes;
  for (CaptureWish& wish : settings.wishes) {
    if (wish.name != "*" && !names_kernel(wish.name, definition->file, definition->name)) continue;
    wish.matched = true;
    wishes.push_back(&wish);
  }
  return wishes.empty() ? nullptr : std::make_unique<Capturer>(definition, std::move(wishes));
}

Capturer::Capturer(DefinitionPtr definition, std::vector<CaptureWish*> wishes)
    : definition_(std::move(definition)), wishes_(std::move(wishes)) {}

bool Capturer::count_launch() {
  const std::uint64_t number = ++launches_;
  bool is_due = false;
  for (CaptureWish* wish : wishes_) {
    if (number >= wish->first_launch) is_due = wish->reached = true;
  }
  return is_due;
}

void Capturer::warn_once(const std::string& reason) {
  if (warnings_.insert(reason).second)
    log(Level::warning, fmt::format("{} is not captured: {}", definition_->label(), reason));
}

void Capturer::pass_over(const std::string& reason) {
  if (!count_launch()) return;
  const std::scoped_lock lock(mutex_);
  warn_once(reason);
}

void Capturer::consider(const Size& size, const Take& take) {
  if (!count_launch() || size.range.total() == 0) return;
  const std::scoped_lock lock(mutex_);
  if (sizes_.contains(to_string(size))) return;
  if (sizes_.size() == most_captured_sizes)
    return warn_once(fmt::format("it has been at {} other sizes", most_captured_sizes));
  sizes_.insert(to_string(size));
  const CaptureSettings& settings = CaptureSettings::get();
  try {
    for (const DefinitionPtr& each :
         definition_->step ? definition_->kernels : std::vector{definition_}) {
      if (!each->sources->has_text()) throw Error("its bundle has no sources");
      if (each->sources->on_disk()) throw Error("it has a header that a macro names");
    }
    KernelSpec kernel = *definition_;
    const Capture capture = take(settings.most_bytes, kernel);
    std::error_code told_by_the_write;
    fs::create_directories(settings.folder, told_by_the_write);
    const fs::path path = settings.folder / capture_name(*definition_, capture);
    write_capture(path, kernel, capture);
    log(Level::warning, fmt::format("{} was captured, with its arguments' contents, in {}",
                                    definition_->label(), path.string()));
  } catch (const Error& error) {
    warn_once(error.what());
  } catch (const std::bad_alloc&) {
    warn_once("there is no host memory for copies of its buffers");
  }
}

}  // namespace ktune::detail
