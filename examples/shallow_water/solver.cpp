#include "solver.hpp"

#include <algorithm>
#include <ktune/mpi.hpp>

namespace {

constexpr double courant_number = 0.9;

ktune::Function get(const ktune::Session& session, const char* name, const ktune::Device& device,
                    const Strip& strip) {
  return ktune::mpi::get(session.kernel(name), device, strip.communicator, session);
}

ktune::Range cells_of(const Strip& strip) { return {strip.nx, strip.ny}; }

std::vector<float> empty_cells(const Strip& strip) {
  return std::vector<float>((strip.nx + 2) * (strip.ny + 2));
}

}  // namespace

Solver::Solver(const DamBreak& problem, const Strip& strip, const ktune::Session& session,
               const ktune::Device& device)
    : strip_(strip),
      dx_(problem.side / strip.nx),
      gravity_(static_cast<float>(problem.gravity)),
      pack_halo_(get(session, "pack_halo", device, strip)),
      fastest_wave_(get(session, "fastest_wave", device, strip).plan(cells_of(strip))),
      advance_(ktune::mpi::get(session.step("advance"), device, strip.communicator, session)),
      h_(device, empty_cells(strip)),
      hu_(device, empty_cells(strip)),
      hv_(device, empty_cells(strip)),
      basin_{{"h", h_},        {"hu", hu_},      {"hv", hv_},
             {"nx", strip.nx}, {"ny", strip.ny}, {"gravity", gravity_}},
      halo_(device, 2 * 3 * strip.nx),
      // One for each block, and how many those are depends on the tuning.
      speeds_(device, fastest_wave_.grid().total()),
      incoming_(halo_.size()) {
  get(session, "fill", device, strip)
      .launch(cells_of(strip), basin_, strip.first_row, static_cast<float>(problem.upstream),
              static_cast<float>(problem.downstream));
}

int Solver::run(double duration) {
  int steps = 0;
  for (; duration > 0; ++steps) {
    exchange_halo();
    const double dt = std::min(stable_time_step(), duration);
    advance_.launch(advance_arguments(dt));
    duration -= dt;
  }
  return steps;
}

std::vector<float> Solver::depths() const {
  const std::vector<float> padded = h_.read();
  std::vector<float> cells;
  for (int y = 0; y < strip_.ny; ++y) {
    const auto row = padded.begin() + (y + 1) * (strip_.nx + 2) + 1;
    cells.insert(cells.end(), row, row + strip_.nx);
  }
  return cells;
}

/// ktune puts these into each kernel's Basin, by their names.
ktune::Fields Solver::advance_arguments(double dt) const {
  return {{"nx", strip_.nx},
          {"ny", strip_.ny},
          {"h", h_},
          {"hu", hu_},
          {"hv", hv_},
          {"gravity", gravity_},
          {"halo", halo_},
          {"south_wall", strip_.south == MPI_PROC_NULL},
          {"north_wall", strip_.north == MPI_PROC_NULL},
          {"dt_over_dx", static_cast<float>(dt / dx_)}};
}

void Solver::exchange_halo() {
  pack_halo_.launch(ktune::Range{strip_.nx}, halo_, basin_);
  strip_.exchange(halo_.read(), incoming_);
  halo_.write(incoming_);
}

double Solver::stable_time_step() {
  fastest_wave_.launch(speeds_, basin_);
  return courant_number * dx_ / strip_.max(std::ranges::max(speeds_.read()));
}
