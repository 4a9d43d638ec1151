// ktune-test-collective [DEVICE...]: each rank gets add.cu together, on the device named at its
// position or else its default one, and prints "RANK BLOCK COMPILED CACHED RESULT" or "RANK ERROR".

#include <iostream>
#include <ktune/ktune.hpp>
#include <ktune/mpi.hpp>
#include <sstream>

namespace {

std::string launch(const ktune::Device& device) {
  std::ostringstream line;
  try {
    const ktune::Function add =
        ktune::mpi::get(ktune::Kernel::from_file("add.cu", "add"), device, MPI_COMM_WORLD);
    const int n = 256;
    const ktune::Buffer<float> out(device, n);
    add.launch(ktune::Range{n}, out, ktune::Buffer<float>(device, std::vector<float>(n, 4)), n);
    const ktune::Stats stats = ktune::Jit::stats();
    line << add.plan(ktune::Range{n}).block().x << ' ' << stats.compiled << ' ' << stats.cached
         << ' ' << out.read().back();
  } catch (const ktune::CompileError& error) {
    line << "CompileError " << error.log().substr(0, error.log().find(' '));
  }
  return line.str();
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test.
int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const ktune::Device device = ktune::Device::select(rank + 1 < count ? words[rank + 1] : "");
  std::cout << std::to_string(rank) + ' ' + launch(device) + '\n' << std::flush;
  MPI_Finalize();
}
