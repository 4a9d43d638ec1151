#include "bench/host/contest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int turns = 6;
constexpr Milliseconds turn_length{40};
/// OpenMP's threads spin for some milliseconds after a loop, and would slow the other side.
constexpr Milliseconds rest{20};

double best_of_turn(const Side& side) {
  std::this_thread::sleep_for(rest);
  double best = INFINITY;
  const Clock::time_point first = Clock::now();
  for (int runs = 0; runs < 2 || Clock::now() - first < turn_length; ++runs) {
    const Clock::time_point start = Clock::now();
    side.run();
    best = std::min(best, Milliseconds(Clock::now() - start).count());
  }
  return best;
}

bool agree(float ours, float theirs) {
  return std::abs(ours - theirs) <= 1e-4F * std::max(1.0F, std::abs(theirs));
}

}  // namespace

void print_heading() {
  fmt::print("{:<16}{:>10}  {:<8}{:>10}{:>8}{:>8}\n", "kernel", "host ms", "peer", "peer ms",
             "ratio", "target");
}

bool contest(const std::string& name, const Side& host, const std::string& peer_name,
             const Side& peer, double target) {
  host.run();
  peer.run();
  if (!std::ranges::equal(host.result(), peer.result(), agree)) {
    throw std::runtime_error(fmt::format("{} differs between the host and {}", name, peer_name));
  }
  double ours = INFINITY, theirs = INFINITY;
  for (int turn = 0; turn < turns; ++turn) {
    ours = std::min(ours, best_of_turn(host));
    theirs = std::min(theirs, best_of_turn(peer));
  }
  const bool met = ours <= target * theirs;
  fmt::print("{:<16}{:>10.3f}  {:<8}{:>10.3f}{:>8.2f}{:>8.2f}{}\n", name, ours, peer_name, theirs,
             ours / theirs, target, met ? "" : "  missed");
  return met;
}

}  // namespace bench
