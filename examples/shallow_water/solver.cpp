#include "solver.hpp"

#include <algorithm>
#include <ktune/mpi.hpp>
#include <utility>

namespace {

constexpr double courant_number = 0.9;

ktune::Function get(const ktune::Session& session, const char* name, const ktune::Device& device,
                    const Strip& strip) {
  return ktune::mpi::get(session.kernel(name), device, strip.communicator, session);
}

ktune::Range cells_of(const Strip& strip) { return {strip.nx, strip.ny}; }

std::vector<float> empty_state(const Strip& strip) {
  return std::vector<float>(3 * (strip.nx + 2) * (strip.ny + 2));
}

}  // namespace

Solver::Solver(const DamBreak& problem, const Strip& strip, const ktune::Session& session,
               const ktune::Device& device)
    : strip_(strip),
      dx_(problem.side / strip.nx),
      gravity_(static_cast<float>(problem.gravity)),
      pack_halo_(get(session, "pack_halo", device, strip)),
      set_ghosts_(get(session, "set_ghosts", device, strip)),
      fastest_wave_(get(session, "fastest_wave", device, strip).plan(cells_of(strip))),
      advance_(get(session, "advance", device, strip).plan(cells_of(strip))),
      state_(device, empty_state(strip)),
      next_(device, empty_state(strip)),
      halo_(device, 2 * 3 * strip.nx),
      // One for each block, and how many those are depends on the tuning.
      speeds_(device, fastest_wave_.grid().total()),
      incoming_(halo_.size()) {
  get(session, "fill", device, strip)
      .launch(cells_of(strip), state_, strip.nx, strip.ny, strip.first_row,
              static_cast<float>(problem.upstream), static_cast<float>(problem.downstream));
}

int Solver::run(double duration) {
  int steps = 0;
  for (; duration > 0; ++steps) {
    update_ghosts();
    const double dt = std::min(stable_time_step(), duration);
    advance_.launch(next_, state_, strip_.nx, strip_.ny, static_cast<float>(dt / dx_), gravity_);
    std::swap(state_, next_);
    duration -= dt;
  }
  return steps;
}

std::vector<float> Solver::depths() const {
  const std::vector<float> state = state_.read();
  std::vector<float> cells;
  for (int y = 0; y < strip_.ny; ++y) {
    const auto row = state.begin() + (y + 1) * (strip_.nx + 2) + 1;
    cells.insert(cells.end(), row, row + strip_.nx);
  }
  return cells;
}

void Solver::update_ghosts() {
  pack_halo_.launch(ktune::Range{strip_.nx}, halo_, state_, strip_.nx, strip_.ny);
  strip_.exchange(halo_.read(), incoming_);
  halo_.write(incoming_);
  set_ghosts_.launch(ktune::Range{strip_.nx + strip_.ny}, state_, halo_, strip_.nx, strip_.ny,
                     strip_.south == MPI_PROC_NULL, strip_.north == MPI_PROC_NULL);
}

double Solver::stable_time_step() {
  fastest_wave_.launch(speeds_, state_, strip_.nx, strip_.ny, gravity_);
  return courant_number * dx_ / strip_.max(std::ranges::max(speeds_.read()));
}
