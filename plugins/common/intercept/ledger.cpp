#include "plugins/common/intercept/ledger.hpp"

#include <fstream>

#include "plugins/common/symbol_names.hpp"

namespace ktune::plugin::intercept {
namespace {

namespace fs = std::filesystem;

constexpr double better_by = 4;
constexpr std::size_t most_attempts = 8;
constexpr std::size_t most_samples = 1024;
constexpr std::size_t most_shapes = 4096;
/// All the stored launches of a process may have so many times the bytes of one.
constexpr std::uint64_t room_for_launches = 6;

std::size_t hash_of(const Geometry& geometry) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&geometry), sizeof geometry});
}

double threads_of(const Geometry& geometry) {
  double threads = 1;
  for (std::size_t axis = 0; axis < 3; ++axis)
    threads *= static_cast<double>(geometry.grid[axis]) * geometry.block[axis];
  return threads;
}

/// It may leave out outer namespaces, and template arguments.
bool is_called(const std::string& name, const std::string& wanted) {
  const std::string whole = "::" + without_blanks(name);
  const std::string part = "::" + without_blanks(wanted);
  return whole.ends_with(part) || whole.substr(0, whole.find('<')).ends_with(part);
}

void discard_stored(Kernel& kernel) {
  if (!kernel.stored.empty()) fs::remove_all(std::exchange(kernel.stored, {}));
  kernel.stored_bytes = 0;
}

}  // namespace

Ledger::Ledger(const fs::path& folder) {
  std::ifstream file(folder / "request.json");
  const nlohmann::json request = nlohmann::json::parse(file);
  request.at("kernels").get_to(wanted_);
  request.at("most_bytes").get_to(most_bytes_);
  std::string own = folder / "XXXXXX";
  if (mkdtemp(own.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  folder_ = own;
}

Kernel* Ledger::find(std::string_view symbol) {
  const auto known = kernels_.find(symbol);
  return known == kernels_.end() ? nullptr : &known->second;
}

Kernel& Ledger::add(std::string symbol, Kernel kernel) {
  if (!wanted_.empty() || !kernel.library.empty()) kernel.first_launch = UINT64_MAX;
  for (const auto& [name, first] : wanted_) {
    if (kernel.library.empty() && is_called(kernel.name, name)) kernel.first_launch = first;
  }
  return kernels_.emplace(std::move(symbol), std::move(kernel)).first->second;
}

bool Ledger::count(Kernel& kernel, const Geometry& geometry, std::string_view arguments) {
  ++kernel.launches;
  if (kernel.first_launch == UINT64_MAX) return false;
  const std::size_t shape = hash_of(geometry);
  if (kernel.samples.size() < most_samples &&
      kernel.seen.insert(shape ^ std::hash<std::string_view>()(arguments)).second)
    kernel.samples.emplace_back(geometry, arguments);
  // A launch that was asked for by its number is not replaced.
  if (kernel.launches < kernel.first_launch || (kernel.first_launch > 1 && kernel.attempts > 0) ||
      kernel.attempts == most_attempts)
    return false;
  const bool is_counted =
      kernel.work_by_shape.size() < most_shapes || kernel.work_by_shape.contains(shape);
  const double work =
      is_counted ? kernel.work_by_shape[shape] += threads_of(geometry) : threads_of(geometry);
  const bool may_be_busier =
      kernel.is_sparse && shape == kernel.shape && (kernel.launches == 4 || kernel.launches == 16);
  if (kernel.attempts > 0 && !may_be_busier &&
      work < better_by * kernel.work_by_shape[kernel.shape])
    return false;
  if (!make_room(kernel, work)) return false;
  ++kernel.attempts;
  kernel.shape = shape;
  kernel.work_by_shape[shape] = work;
  return true;
}

bool Ledger::make_room(const Kernel& kernel, double work) {
  for (;;) {
    std::uint64_t bytes = 0;
    Kernel* least = nullptr;
    for (auto& [symbol, other] : kernels_) {
      if (other.stored.empty() || &other == &kernel) continue;
      bytes += other.stored_bytes;
      if (least == nullptr || other.work_by_shape[other.shape] < least->work_by_shape[least->shape])
        least = &other;
    }
    if (bytes / room_for_launches < most_bytes_ || least == nullptr || !wanted_.empty())
      return true;
    if (work < better_by * least->work_by_shape[least->shape]) return false;
    discard_stored(*least);
    least->attempts = 0;
  }
}

std::unique_ptr<Snapshot> Ledger::begin(Launch launch, const Memory& memory) {
  return std::make_unique<Snapshot>(folder_ / std::to_string(++snapshots_), std::move(launch),
                                    memory, most_bytes_);
}

void Ledger::keep(Kernel& kernel, const Snapshot& snapshot) {
  if (!kernel.stored.empty() && kernel.stored_shape == kernel.shape &&
      snapshot.changed_pages() <= kernel.changed_pages) {
    fs::remove_all(snapshot.folder());
    return;
  }
  discard_stored(kernel);
  kernel.stored_shape = kernel.shape;
  kernel.changed_pages = snapshot.changed_pages();
  kernel.is_sparse = snapshot.is_sparse();
  kernel.stored = snapshot.folder();
  kernel.stored_bytes = snapshot.bytes();
  kernel.failure.clear();
  kernel.needed_bytes = 0;
}

void Ledger::fail(Kernel& kernel) {
  try {
    throw;
  } catch (const TooLarge& large) {
    kernel.needed_bytes = large.bytes;
  } catch (const std::bad_alloc&) {
    kernel.failure = "there is no host memory for a copy of its buffers";
  } catch (const std::exception& error) {
    kernel.failure = error.what();
  }
}

void Ledger::write_summary(const std::map<std::string, Measured>& measured,
                           const std::string& error) const {
  nlohmann::json kernels = nlohmann::json::array();
  const auto add = [&](const Kernel& kernel, const Measured& times) {
    const Timing& direct = times.direct;
    const std::uint64_t launches = std::max(kernel.launches, direct.launches);
    const double mean =
        direct.milliseconds / static_cast<double>(std::max<std::uint64_t>(direct.launches, 1));
    nlohmann::json samples = nlohmann::json::array();
    for (const auto& [geometry, arguments] : kernel.samples)
      samples.push_back({{"grid", geometry.grid},
                         {"block", geometry.block},
                         {"arguments", arguments_as_json(kernel.slots, arguments)}});
    kernels.push_back(
        {{"name", kernel.name},
         {"library", kernel.library},
         {"launches", launches},
         {"graph_launches", times.in_graphs.launches},
         {"time_ms", mean * static_cast<double>(launches) + times.in_graphs.milliseconds},
         {"cache_config", times.cache_config},
         {"stored", kernel.stored.filename()},
         {"failure", kernel.failure},
         {"needed_bytes", kernel.needed_bytes},
         {"samples", std::move(samples)}});
  };
  for (const auto& [symbol, kernel] : kernels_) {
    const auto times = measured.find(symbol);
    add(kernel, times == measured.end() ? Measured() : times->second);
  }
  for (const auto& [symbol, times] : measured) {
    if (!kernels_.contains(symbol)) add({kernel_name(symbol)}, times);
  }
  const nlohmann::json summary{{"error", error}, {"kernels", std::move(kernels)}};
  write_whole(folder_ / "summary.json",
              summary.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace ktune::plugin::intercept
