#include "project/program/stored_launches.hpp"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

/// Calls `read` with the file's contents, and names the file in any error.
template <class Read>
auto with_stored_json(const fs::path& file, const Read& read) {
  try {
    return read(nlohmann::json::parse(std::ifstream(file)));
  } catch (const nlohmann::json::exception& error) {
    throw Error(fmt::format("the interceptor's {} cannot be read: {}", file.filename().string(),
                            error.what()));
  }
}

LaunchSample sample_in(const nlohmann::json& json) {
  LaunchSample sample{json.at("grid"), json.at("block")};
  for (const nlohmann::json& digits : json.at("arguments"))
    sample.arguments.push_back(boost::algorithm::unhex(digits.get<std::string>()));
  return sample;
}

void add_kernel(const nlohmann::json& json, const fs::path& folder,
                std::vector<WatchedKernel>& kernels) {
  const auto known =
      std::ranges::find(kernels, json.at("name").get<std::string>(), &WatchedKernel::name);
  WatchedKernel& kernel =
      known != kernels.end()
          ? *known
          : kernels.emplace_back(WatchedKernel{json.at("name"), json.at("library")});
  const double time_ms = json.at("time_ms");
  const std::string stored = json.at("stored");
  if (kernel.stored.empty() || (!stored.empty() && time_ms > kernel.time_ms)) {
    kernel.stored = stored.empty() ? fs::path() : folder / stored;
    kernel.failure = json.at("failure");
    kernel.needed_bytes = json.at("needed_bytes");
    kernel.cache_config = json.at("cache_config");
  }
  kernel.launches += json.at("launches").get<std::uint64_t>();
  kernel.graph_launches += json.at("graph_launches").get<std::uint64_t>();
  kernel.time_ms += time_ms;
  for (const nlohmann::json& each : json.at("samples")) kernel.samples.push_back(sample_in(each));
}

std::string stored_bytes(const StoredMemory& memory, const char* extension) {
  std::string bytes(memory.bytes, '\0');
  if (!std::ifstream(memory.file.native() + extension, std::ios::binary)
           .read(bytes.data(), std::ssize(bytes)))
    throw Error("the interceptor's copy of its memory is cut short");
  return bytes;
}

}  // namespace

bool StoredMemory::is_kept() const { return exists(file.native() + ".before"); }
bool StoredMemory::has_changed() const { return exists(file.native() + ".after"); }
std::string StoredMemory::before() const { return stored_bytes(*this, ".before"); }
std::string StoredMemory::after() const {
  return has_changed() ? stored_bytes(*this, ".after") : before();
}

void write_watch_request(const fs::path& folder, std::span<const CaptureRequest> kernels,
                         std::uint64_t most_bytes) {
  nlohmann::json request{{"kernels", nlohmann::json::object()}, {"most_bytes", most_bytes}};
  for (const CaptureRequest& kernel : kernels)
    request["kernels"][kernel.name] = kernel.first_launch;
  write_file(folder / "request.json",
             request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

WatchedProgram read_watched_program(const fs::path& folder) {
  WatchedProgram program;
  for (const fs::path& own : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (!exists((own / "summary.json").native())) continue;
    ++program.processes;
    with_stored_json(own / "summary.json", [&](const nlohmann::json& summary) {
      if (const std::string error = summary.at("error"); !error.empty())
        add_once(program.errors, error);
      for (const nlohmann::json& kernel : summary.at("kernels"))
        add_kernel(kernel, own, program.kernels);
    });
  }
  std::erase_if(program.kernels, [](const WatchedKernel& kernel) {
    return kernel.launches + kernel.graph_launches == 0;
  });
  std::ranges::stable_sort(program.kernels, std::greater(), &WatchedKernel::time_ms);
  return program;
}

StoredLaunch read_stored_launch(const fs::path& folder) {
  return with_stored_json(folder / "launch.json", [&](const nlohmann::json& json) {
    StoredLaunch launch{sample_in(json),         json.at("backend"),   json.at("model"),
                        json.at("shared_bytes"), json.at("cluster"),   json.at("cooperative"),
                        json.at("overlap"),      json.at("code_bytes")};
    const auto memory_in = [&](const nlohmann::json& each) {
      return StoredMemory{each.at("bytes"), folder / each.at("file").get<std::string>()};
    };
    for (const nlohmann::json& each : json.at("allocations"))
      launch.allocations[each.at("address")] = memory_in(each);
    for (const nlohmann::json& each : json.at("variables"))
      launch.variables[each.at("name")] = memory_in(each);
    return launch;
  });
}

}  // namespace ktune::detail
