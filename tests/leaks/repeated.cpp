// ktune-test-repeated SOURCE WHAT COUNT: does something that often with the kernel `tick`, and
// prints what the process holds after the first tenth and at the end.

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <ktune/ktune.hpp>
#include <nlohmann/json.hpp>
#include <thread>

namespace {

namespace fs = std::filesystem;
using ktune::Buffer;
using ktune::Range;

std::ptrdiff_t files_in(const char* folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

/// Those that are mapped as code. Each module of a CPU back end is one.
int code_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line[line.find(' ') + 3] == 'x';
  return count;
}

std::ptrdiff_t children() {
  std::ptrdiff_t count = 0;
  for (const auto& thread : fs::directory_iterator("/proc/self/task")) {
    std::ifstream list(thread.path() / "children");
    count += std::distance(std::istream_iterator<int>(list), {});
  }
  return count;
}

nlohmann::json holdings(const ktune::Device& device) {
  // On a busy machine, a driver's threads may not have started, or freed the last launch, yet.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  device.synchronize();
  const struct mallinfo2 heap = mallinfo2();
  const bool is_gpu = device.info().type == "gpu";
  return {{"heap_bytes", heap.uordblks + heap.hblkhd},
          {"free_gpu_bytes", is_gpu ? device.free_bytes().value_or(0) : 0},
          {"descriptors", files_in("/proc/self/fd")},
          {"modules", code_mappings()},
          {"threads", files_in("/proc/self/task")},
          {"processes", children()}};
}

/// Each step adds 1 to the total, on the device.
class Application {
 public:
  explicit Application(fs::path source) : source_(std::move(source)) {}

  const ktune::Device& device() const { return device_; }
  int total() { return total_ + (counter_ ? counter_->read().front() : 0); }

  void step(const std::string& what, int index) {
    if (!counter_) counter_ = std::make_unique<Buffer<int>>(device_, std::vector<int>{0});
    if (what == "launches") {
      if (!function_) function_ = ktune::Jit::get(kernel(), device_);
      launch(*function_, index);
    } else if (what == "gets") {
      launch(ktune::Jit::get(kernel(), device_), index);
    } else if (what == "sessions") {
      launch(ktune::Session().get(kernel(), device_), index);
    } else if (what == "compiles") {
      launch(ktune::Session({.cache = "off"}).get(kernel(), device_), index);
    } else if (what == "releases") {
      launch(ktune::Jit::get(kernel(), device_), index);
      total_ = total();
      counter_.reset();
      device_.release();
    } else {
      throw ktune::InputError("cannot repeat " + what);
    }
  }

 private:
  ktune::Kernel kernel() const { return ktune::Kernel::from_file(source_, "tick"); }

  /// In each of the ways that there are, and with ever new sizes.
  void launch(const ktune::Function& function, int index) {
    const Range range{1 + index % 200};
    if (index % 100 == 0) {
      const ktune::Stream stream(device_);
      const Buffer<int> scratch(device_, 1000);
      device_.synchronize();
      function.plan(range).on(stream).launch(*counter_, index);
      ktune::Event(stream).synchronize();
    } else if (index % 2 == 0) {
      function.launch(ktune::Grid{1}, ktune::Block{32}, *counter_, index);
    } else {
      function.launch(range, *counter_, index);
    }
  }

  fs::path source_;
  ktune::Device device_ = ktune::Device::select();
  std::optional<ktune::Function> function_;
  std::unique_ptr<Buffer<int>> counter_;
  int total_ = 0;
};

}  // namespace

int main(int count, char** words) try {
  if (count != 4) throw ktune::InputError("usage: ktune-test-repeated SOURCE WHAT COUNT");
  Application application(words[1]);
  const int steps = std::stoi(words[3]);
  nlohmann::json report;
  for (int index = 0; index < steps; ++index) {
    application.step(words[2], index);
    if (index == steps / 10) report["before"] = holdings(application.device());
  }
  report["after"] = holdings(application.device());
  report["total"] = application.total();
  std::cout << report;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
