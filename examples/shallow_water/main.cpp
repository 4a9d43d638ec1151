// Breaks a dam, and compares the flow with the exact solution.

#include <mpi.h>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <ktune/ktune.hpp>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "solver.hpp"
#include "stoker.hpp"

namespace {

constexpr DamBreak problem;
constexpr double duration = 5;
// In that time, no echo from a wall comes within this distance of the basin's centre.
constexpr double compared_radius = 35;
constexpr double depth_tolerance = 0.03;
constexpr double mass_tolerance = 1e-5;

int cells_from(int argc, char** argv) {
  if (argc == 1) return 256;
  const std::string_view text = argv[1];
  int cells = 0;
  const char* end = std::from_chars(text.begin(), text.end(), cells).ptr;
  // The kernels index the fluxes with an int.
  if (argc > 2 || end != text.end() || cells < 1 || cells > 16384) {
    throw std::invalid_argument("the one argument is the cells along a side, from 1 to 16384");
  }
  return cells;
}

double total(const Strip& strip, const std::vector<float>& depths) {
  return strip.sum(std::accumulate(depths.begin(), depths.end(), 0.0));
}

/// The mean distance from the exact depth, in metres.
double depth_error(const Strip& strip, const std::vector<float>& depths) {
  const Stoker exact(problem);
  const auto from_centre = [&](int cell) { return ((cell + 0.5) / strip.nx - 0.5) * problem.side; };
  double error = 0;
  double compared = 0;
  for (int row = 0; row < strip.ny; ++row) {
    for (int column = 0; column < strip.nx; ++column) {
      const double x = from_centre(column);
      const double y = from_centre(strip.first_row + row);
      if (std::hypot(x, y) > compared_radius) continue;
      const double wanted = exact.depth((x + y) / std::numbers::sqrt2, duration);
      error += std::abs(depths[row * strip.nx + column] - wanted);
      ++compared;
    }
  }
  return strip.sum(error) / strip.sum(compared);
}

void print_plan(const char* name, const auto& plan) {
  std::printf("%s: %s (%s)\n", name, ktune::to_string(plan.config()).c_str(),
              plan.tuned() ? "tuned" : "default");
}

bool simulate(int cells) {
  const Strip strip(cells, MPI_COMM_WORLD);
  const ktune::Device device = ktune::Device::select("local-rank");
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  const ktune::Session session({.own_bundles = {program.parent_path() / "kernels.ktune"}});
  Solver solver(problem, strip, session, device);

  const double mass_before = total(strip, solver.depths());
  const int steps = solver.run(duration);
  const std::vector<float> depths = solver.depths();

  const double error = depth_error(strip, depths);
  const double mass_change = total(strip, depths) / mass_before - 1;
  const double compiled = strip.sum(static_cast<double>(session.stats().compiled));
  const bool passed = error <= depth_tolerance && std::abs(mass_change) <= mass_tolerance;
  if (strip.first_row == 0) {
    std::printf("device: %s, %s\n", device.id().c_str(), device.name().c_str());
    print_plan("advance", solver.advance_plan());
    print_plan("fastest_wave", solver.fastest_wave_plan());
    std::printf("compiled: %.0f\nsteps: %d\n", compiled, steps);
    std::printf("depth error: %.9f m (at most %g)\n", error, depth_tolerance);
    std::printf("mass change: %.2e (at most %g)\n", mass_change, mass_tolerance);
    std::printf("check: %s\n", passed ? "passed" : "failed");
  }
  return passed;
}

}  // namespace

int main(int argc, char** argv) {
  // ktune and the drivers start threads, which never call MPI.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  bool passed = false;
  try {
    passed = simulate(cells_from(argc, argv));
  } catch (const std::exception& error) {
    // The other ranks may be waiting for this one.
    std::fprintf(stderr, "shallow_water: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
  return passed ? 0 : 1;
}
