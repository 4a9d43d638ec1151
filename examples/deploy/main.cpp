// Sharpens a signal with kernels that come from a bundle, and says how they were served.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <ktune/ktune.hpp>
#include <set>
#include <string>
#include <vector>

namespace {

constexpr int samples = 1 << 22;
constexpr int radius = 4;  // RADIUS in kernels/ktune.toml.
constexpr float gain = 1.5F;

ktune::Plan plan_for(const char* name, const ktune::Device& device) {
  const ktune::Function function = ktune::Jit::get(ktune::Jit::kernel(name), device);
  ktune::Plan plan = function.plan(ktune::Range{samples});
  std::cout << name << ": " << ktune::to_string(plan.config())
            << (plan.tuned() ? " (tuned)\n" : " (default)\n");
  return plan;
}

float expected(const std::vector<float>& signal, int i) {
  float sum = 0;
  for (int offset = -radius; offset <= radius; ++offset) {
    const auto weight = static_cast<float>(radius + 1 - std::abs(offset));
    sum += weight * signal[std::clamp(i + offset, 0, samples - 1)];
  }
  return signal[i] + gain * (signal[i] - sum / ((radius + 1) * (radius + 1)));
}

/// The run-time compilers among the files that this process has mapped.
std::string compiler_libraries() {
  std::set<std::string> found;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::string file = std::filesystem::path(line).filename();
    for (const char* compiler : {"libnvrtc", "libhiprtc", "libclang"}) {
      if (file.starts_with(compiler)) found.insert(file);
    }
  }
  std::string names;
  for (const std::string& file : found) names += " " + file;
  return names.empty() ? " none" : names;
}

}  // namespace

int main() try {
  const ktune::Device device = ktune::Device::select();
  std::cout << "device: " << device.id() << ", " << device.name() << ", " << device.target()
            << '\n';

  std::vector<float> signal(samples);
  for (int i = 0; i < samples; ++i) signal[i] = std::sin(static_cast<float>(i % 1000) * 0.37F);
  const ktune::Buffer<float> in(device, signal);
  ktune::Buffer<float> smoothed(device, samples);
  ktune::Buffer<float> out(device, samples);
  plan_for("smooth", device).launch(in, smoothed, samples);
  plan_for("sharpen", device).launch(in, smoothed, gain, out, samples);

  const std::vector<float> result = out.read();
  int wrong = 0;
  for (int i = 0; i < samples; ++i) {
    wrong += std::abs(result[i] - expected(signal, i)) < 1e-4F ? 0 : 1;
  }
  const ktune::Stats stats = ktune::Jit::stats();
  std::cout << "wrong samples: " << wrong << " of " << samples << '\n'
            << "binaries: " << stats.compiled << " compiled, " << stats.cached << " cached\n"
            << "compiler libraries loaded:" << compiler_libraries() << '\n';
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "sharpen: " << error.what() << '\n';
  return 1;
}
