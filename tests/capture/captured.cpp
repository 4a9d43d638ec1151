// ktune-test-captured SOURCE HOW N...: an application that knows nothing of captures. It launches
// the kernel `advance` once for each N, and prints its configuration and a result.

#include <iostream>
#include <ktune/ktune.hpp>

namespace {

struct Pair {
  int first;
  float second;
};

void launch(const ktune::Function& advance, const std::string& how, int n, float level) {
  const ktune::Buffer<float> in(advance.device(), std::vector<float>(n, level));
  const ktune::Buffer<float> out(advance.device(), std::vector<float>(n));
  const Pair pair{3, 0.5F};
  const ktune::Plan plan = advance.plan(ktune::Range{n});
  if (how == "raw") {
    advance.launch(ktune::Range{n}, out.native(), in.native(), pair, n);
  } else if (how == "aliased") {
    advance.launch(ktune::Range{n}, in, in, pair, n);
  } else if (how == "plan") {
    plan.launch(out, in, pair, n);
  } else if (how == "explicit") {
    advance.launch(plan.grid(), plan.block(), out, in, pair, n);
  } else {
    advance.launch(ktune::Range{n}, out, in, pair, n);
  }
  std::cout << "MODE=" << plan.config().at("MODE").text() << ' ' << out.read().back() << '\n';
}

}  // namespace

int main(int count, char** words) try {
  const ktune::Kernel kernel = ktune::Kernel::from_file(words[1], "advance").with({{"GAIN", 2}});
  const ktune::Function advance = ktune::Jit::get(kernel, ktune::Device::select());
  const float bias = 7;
  if (kernel.language() == ktune::Language::cuda)
    advance.write_variable("bias", std::as_bytes(std::span(&bias, 1)));
  for (int i = 3; i < count; ++i)
    launch(advance, words[2], std::stoi(words[i]), static_cast<float>(39 + i));
  std::cout << ktune::Jit::stats().compiled << " compiled\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
