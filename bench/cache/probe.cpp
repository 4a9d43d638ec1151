// The measurements that the scripts in this folder need from a C++ process. Each prints numbers,
// one on a line, and works on the cache that KTUNE_CACHE names.

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <ktune/cache.hpp>
#include <ktune/ktune.hpp>
#include <string>
#include <vector>

#include "cache/compression.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/usage.hpp"
#include "compile/binary.hpp"

namespace {

using namespace ktune;
using namespace ktune::detail;

constexpr const char* usage = R"(Usage: ktune-bench-cache COMMAND
  get DEVICE FILE...   microseconds for the first get of each file's kernel, named as the file is
  load                 microseconds for the CUDA driver alone to load each cached binary
  fill COUNT           spread the cache's binaries among copies with other keys, COUNT in all
  look-up COUNT        microseconds for the store alone to fetch and check COUNT of those copies
  export FILE          peak KiB of memory to write this bundle
  import FILE          peak KiB of memory to merge this bundle
)";

template <class Action>
double microseconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

void print_all(const std::vector<double>& values) {
  for (const double value : values) fmt::print("{}\n", value);
}

Database open_cache() { return {cache_stats(Session()).path, Database::Mode::read_write}; }

std::vector<StoredBinary> binaries_in(Database& cache) {
  std::vector<StoredBinary> rows;
  for_each_binary(cache, [&](StoredBinary& row) { rows.push_back(std::move(row)); });
  return rows;
}

void time_gets(const std::string& selector, std::span<const std::string> files) {
  const Device device = Device::select(selector);
  const Buffer<float> makes_the_context(device, 1);
  std::vector<double> times;
  for (const std::string& file : files) {
    const std::string name = fs::path(file).stem();
    // A Function holds a loaded module and the driver's handle of the kernel.
    times.push_back(microseconds([&] { Jit::get(Kernel::from_file(file, name), device); }));
  }
  if (Jit::stats().cached != files.size()) throw Error("the cache was not warm");
  print_all(times);
}

template <class... Parameters>
auto driver_function(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* symbol = driver == nullptr ? nullptr : dlsym(driver, name);
  if (symbol == nullptr) throw Error(fmt::format("the CUDA driver has no {}", name));
  return [=](Parameters... arguments) {
    const int code = reinterpret_cast<int (*)(Parameters...)>(symbol)(arguments...);
    if (code != 0) throw Error(fmt::format("{} failed with {}", name, code));
  };
}

void time_bare_loads() {
  const Device device = Device::select("cuda");
  const Buffer<float> makes_the_context(device, 1);
  driver_function<void*>("cuCtxSetCurrent")(device.native().context);
  const auto load = driver_function<void**, const void*>("cuModuleLoadData");
  const auto find = driver_function<void**, void*, const char*>("cuModuleGetFunction");
  Database cache = open_cache();
  std::vector<double> times;
  for (const StoredBinary& row : binaries_in(cache)) {
    const auto binary = decode<Binary>(decompress(row.payload));
    void* module = nullptr;
    void* function = nullptr;
    times.push_back(microseconds([&] {
      load(&module, binary.code.data());
      find(&function, module, binary.kernels.at(0).symbol.c_str());
    }));
  }
  print_all(times);
}

Digest key_of_copy(std::uint64_t index) { return hash_values(index); }

void fill(std::uint64_t count) {
  constexpr std::uint64_t variants_of_a_kernel = 100;
  Database cache = open_cache();
  const std::vector<StoredBinary> real = binaries_in(cache);
  if (real.empty() || count <= real.size()) throw Error("fill needs some binaries, and room");
  const StoredKernel listed = list_kernels(cache).back();
  StoredKernel kernel = find_kernel(cache, listed.name, listed.origin).value_or(listed);
  const std::uint64_t copies = count - real.size();
  Transaction transaction(cache);
  for (std::uint64_t index = 0, moved = 0; index < copies; ++index) {
    if (index % variants_of_a_kernel == 0) {
      kernel.name = fmt::format("copy{}", index);
      kernel.origin = fmt::format("/copies/{}.cu", kernel.name);
      kernel.source_digest = hash_values(kernel.name);
      put_kernel(cache, kernel);
    }
    StoredBinary copy = real[index % real.size()];
    copy.key = key_of_copy(index);
    copy.source = kernel.name + ".cu";
    copy.source_digest = kernel.source_digest;
    start_use(cache, put_binary(cache, copy), false);
    // Side by side, the real entries would share their pages whatever the cache's size.
    for (; moved * copies < (index + 1) * real.size(); ++moved)
      start_use(cache, put_binary(cache, real[moved]), false);
  }
  transaction.commit();
}

void time_look_ups(std::uint64_t count) {
  Database cache = open_cache();
  const std::uint64_t copies = count_rows(cache).binaries / 2;
  std::vector<double> times;
  for (std::uint64_t i = 0; i < count; ++i) {
    const Digest key = key_of_copy(i * copies / count);
    times.push_back(microseconds([&] {
      const std::vector<StoredBinary> rows = find_binaries(cache, key);
      if (rows.empty() || !rows.front().intact()) throw Error("the cache was not filled");
      decompress(rows.front().payload);
    }));
  }
  print_all(times);
}

/// getrusage would count the parent's memory from before the exec.
void print_peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  status >> word;
  fmt::print("{}\n", word);
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const auto is = [&](const char* command, std::size_t operands) {
    return arguments.size() > operands && arguments[0] == command;
  };
  if (is("get", 2)) {
    time_gets(arguments[1], std::span(arguments).subspan(2));
  } else if (is("load", 0)) {
    time_bare_loads();
  } else if (is("fill", 1)) {
    fill(std::stoull(arguments[1]));
  } else if (is("look-up", 1)) {
    time_look_ups(std::stoull(arguments[1]));
  } else if (is("export", 1)) {
    export_cache(Session(), arguments[1], {.all = true});
    print_peak_memory();
  } else if (is("import", 1)) {
    import_cache(Session(), arguments[1]);
    print_peak_memory();
  } else {
    std::fputs(usage, stderr);
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ktune-bench-cache: %s\n", error.what());
  return 1;
}
