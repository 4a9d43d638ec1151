// ktune-test-deployed NAME [MACRO=INTEGER...]
// An application that knows a kernel `(int* out, int n)` by name only. It prints what happened.

#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <iostream>
#include <ktune/ktune.hpp>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

namespace {

bool started_a_process() {
  rusage ended{};
  getrusage(RUSAGE_CHILDREN, &ended);
  siginfo_t running{};
  return ended.ru_minflt != 0 ||
         waitid(P_ALL, 0, &running, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

std::set<std::string> mapped_files() {
  std::set<std::string> files;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find('/') != std::string::npos) files.insert(line.substr(line.find('/')));
  }
  return files;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 2) throw ktune::InputError("name a kernel");
  ktune::Values macros;
  for (const std::string word : std::span(words + 2, words + count)) {
    macros[word.substr(0, word.find('='))] = std::stoi(word.substr(word.find('=') + 1));
  }
  constexpr int n = 4096;
  const ktune::Device device = ktune::Device::select();
  const ktune::Kernel kernel = ktune::Jit::kernel(words[1]).with(macros);
  const ktune::Plan plan = ktune::Jit::get(kernel, device).plan(ktune::Range{n}, {});
  ktune::Buffer<int> out(device, n);
  plan.launch(out, n);
  const std::vector<int> values = out.read();
  std::cout << nlohmann::json{{"first", values.front()},
                              {"step", (values.back() - values.front()) / double{n - 1}},
                              {"config", ktune::to_string(plan.config())},
                              {"tuned", plan.tuned()},
                              {"compiled", ktune::Jit::stats().compiled},
                              {"started_a_process", started_a_process()},
                              {"mapped", mapped_files()}};
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
