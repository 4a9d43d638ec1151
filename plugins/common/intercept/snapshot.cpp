#include "plugins/common/intercept/snapshot.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cstring>
#include <fstream>

namespace ktune::plugin::intercept {
namespace {

namespace fs = std::filesystem;

/// Gathers the allocations that some bytes seem to point into.
class PointerScan {
 public:
  PointerScan(const Memory& memory, std::vector<Span>& found) : memory_(memory), found_(found) {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      char* dash = nullptr;
      const std::uintptr_t start = std::strtoull(line.c_str(), &dash, 16);
      mapped_[std::strtoull(dash + 1, nullptr, 16)] = start;
    }
  }

  /// For arguments, of which the driver can be asked one by one.
  void add(std::uintptr_t word) {
    if (word == 0 || lies_in(known_, word)) return;
    std::optional<Span> span = memory_.allocation_at(word);
    // A pointer may be just past the end of its array.
    if (!span && !lies_in(known_, word - 1)) span = memory_.allocation_at(word - 1);
    if (span && known_.emplace(span->address + span->bytes, span->address).second)
      found_.push_back(*span);
  }

  /// A device's memory takes up addresses of the process, which rules out nearly all data.
  void add_all_in(std::string_view bytes) {
    constexpr std::uintptr_t lowest = std::uintptr_t{1} << 32;
    constexpr std::uintptr_t highest = std::uintptr_t{1} << 48;
    for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
      const std::uintptr_t word = word_at(bytes, at);
      if (word >= lowest && word < highest && lies_in(mapped_, word)) add(word);
    }
  }

  static std::uintptr_t word_at(std::string_view bytes, std::size_t at) {
    std::uintptr_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    return word;
  }

 private:
  using StartsByEnd = std::map<std::uintptr_t, std::uintptr_t>;

  static bool lies_in(const StartsByEnd& spans, std::uintptr_t address) {
    const auto next = spans.upper_bound(address);
    return next != spans.end() && next->second <= address;
  }

  const Memory& memory_;
  std::vector<Span>& found_;
  StartsByEnd mapped_;
  StartsByEnd known_;
};

std::vector<std::size_t> page_hashes(std::string_view bytes) {
  constexpr std::size_t page = 4096;
  std::vector<std::size_t> hashes;
  for (std::size_t at = 0; at < bytes.size(); at += page)
    hashes.push_back(std::hash<std::string_view>()(bytes.substr(at, page)));
  return hashes;
}

std::string variable_file(std::size_t index) { return fmt::format("variable{}", index); }

}  // namespace

void write_whole(const fs::path& file, std::string_view bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const fs::path partial = file.native() + ".partial";
  std::ofstream stream;
  errno = EFBIG;
  if (bytes.size() <= limit.rlim_cur) stream.open(partial, std::ios::binary);
  if (stream.is_open()) stream << bytes;
  stream.close();
  if (!stream) throw std::system_error(errno, std::generic_category(), "its data cannot be stored");
  fs::rename(partial, file);
}

nlohmann::json arguments_as_json(const std::vector<Slot>& slots, std::string_view arguments) {
  nlohmann::json list = nlohmann::json::array();
  for (const Slot& slot : slots) {
    const auto* first = reinterpret_cast<const unsigned char*>(arguments.data() + slot.offset);
    list.push_back(fmt::format("{:02x}", fmt::join(first, first + slot.size, "")));
  }
  return list;
}

Snapshot::Snapshot(fs::path folder, Launch launch, const Memory& memory, std::uint64_t most_bytes)
    : folder_(std::move(folder)), launch_(std::move(launch)) {
  fs::create_directory(folder_);
  try {
    store_first_contents(memory, most_bytes);
  } catch (...) {
    fs::remove_all(folder_);
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Snapshot::~Snapshot() {
  std::error_code ignored;
  if (!is_complete_) fs::remove_all(folder_, ignored);
}

std::string Snapshot::keep(const std::string& file, const Span& span, const Memory& memory) {
  std::string bytes = memory.read(span);
  write_whole(folder_ / (file + ".before"), bytes);
  parts_.push_back({file, span, page_hashes(bytes)});
  bytes_ += span.bytes;
  return bytes;
}

void Snapshot::store_first_contents(const Memory& memory, std::uint64_t most_bytes) {
  PointerScan scan(memory, allocations_);
  for (const Slot& slot : launch_.slots) {
    for (std::size_t at = 0; at + sizeof(void*) <= slot.size; at += sizeof(void*))
      scan.add(PointerScan::word_at(launch_.arguments, slot.offset + at));
  }
  std::uint64_t direct = 0;
  for (const Span& span : allocations_) direct += span.bytes;
  if (direct > most_bytes) throw TooLarge{direct};

  std::size_t next = 0;
  const auto keep_allocations = [&](std::size_t end) {
    for (; next < std::min(end, allocations_.size()); ++next) {
      const Span span = allocations_[next];
      if (bytes_ + span.bytes <= most_bytes)
        scan.add_all_in(keep(fmt::format("{:x}", span.address), span, memory));
    }
  };
  keep_allocations(allocations_.size());
  for (std::size_t i = 0; i < launch_.variables.size(); ++i) {
    const Span& span = launch_.variables[i].span;
    if (bytes_ + span.bytes <= most_bytes) scan.add_all_in(keep(variable_file(i), span, memory));
  }
  keep_allocations(SIZE_MAX);
}

void Snapshot::complete(const Memory& memory) {
  for (const Part& part : parts_) {
    const std::string bytes = memory.read(part.span);
    const std::vector<std::size_t> hashes = page_hashes(bytes);
    if (hashes == part.hashes) continue;
    write_whole(folder_ / (part.file + ".after"), bytes);
    pages_of_outputs_ += hashes.size();
    for (std::size_t i = 0; i < hashes.size(); ++i)
      changed_pages_ += hashes[i] != part.hashes[i] ? 1 : 0;
  }
  const Geometry& geometry = launch_.geometry;
  nlohmann::json json{{"backend", launch_.backend},
                      {"model", launch_.model},
                      {"grid", geometry.grid},
                      {"block", geometry.block},
                      {"shared_bytes", geometry.shared_bytes},
                      {"cluster", launch_.cluster},
                      {"cooperative", launch_.cooperative},
                      {"overlap", launch_.overlap},
                      {"code_bytes", launch_.code_bytes},
                      {"arguments", arguments_as_json(launch_.slots, launch_.arguments)},
                      {"variables", nlohmann::json::array()},
                      {"allocations", nlohmann::json::array()}};
  for (std::size_t i = 0; i < launch_.variables.size(); ++i) {
    const auto& [name, span] = launch_.variables[i];
    json["variables"].push_back(
        {{"name", name}, {"bytes", span.bytes}, {"file", variable_file(i)}});
  }
  for (const auto& [address, bytes] : allocations_) {
    json["allocations"].push_back(
        {{"address", address}, {"bytes", bytes}, {"file", fmt::format("{:x}", address)}});
  }
  write_whole(folder_ / "launch.json", json.dump(1));
  is_complete_ = true;
}

}  // namespace ktune::plugin::intercept
