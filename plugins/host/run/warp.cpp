#include "plugins/host/run/warp.hpp"

#include <bit>

namespace ktune::plugin::host {
namespace {

constexpr Lanes bit(unsigned lane) { return Lanes{1} << lane; }

template <class Visit>
void for_each_lane(Lanes lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

}  // namespace

Lanes Warp::arrive(unsigned lane, const __ktune::WarpRequest& request) {
  requests_[lane] = request;
  if (request.point != 0) {
    unmasked_ |= bit(lane);
    return (running_ & ~unmasked_) == 0 ? release_earliest() : 0;
  }
  if ((request.mask & bit(lane)) == 0) return release(bit(lane));
  masked_ |= bit(lane);
  return release_if_complete(request.mask);
}

Lanes Warp::leave(unsigned lane) {
  running_ &= ~bit(lane);
  Lanes released = 0;
  for_each_lane(masked_,
                [&](unsigned other) { released |= release_if_complete(requests_[other].mask); });
  return released;
}

Lanes Warp::release_earliest() {
  Lanes earliest = 0;
  unsigned point = ~0U;
  for_each_lane(unmasked_, [&](unsigned lane) {
    if (requests_[lane].point < point) point = requests_[lane].point, earliest = 0;
    if (requests_[lane].point == point) earliest |= bit(lane);
  });
  return release(earliest);
}

Lanes Warp::release_if_complete(Lanes mask) {
  const Lanes needed = mask & running_;
  if ((needed & ~masked_) != 0) return 0;
  bool same = true;
  for_each_lane(needed,
                [&](unsigned lane) { same &= (requests_[lane].mask & running_) == needed; });
  return same ? release(needed) : 0;
}

Lanes Warp::release(Lanes lanes) {
  Lanes votes = 0;
  for_each_lane(lanes, [&](unsigned lane) { votes |= requests_[lane].value != 0 ? bit(lane) : 0; });
  for_each_lane(lanes, [&](unsigned lane) {
    const unsigned source = requests_[lane].source % size;
    results_[lane] = {(lanes & bit(source)) != 0 ? requests_[source].value : 0, votes, lanes};
  });
  masked_ &= ~lanes;
  unmasked_ &= ~lanes;
  return lanes;
}

}  // namespace ktune::plugin::host
