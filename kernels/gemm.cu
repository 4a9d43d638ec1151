// c = a * transpose(b) on Hopper, as in a linear layer. a (m by k), b (n by k) and c (m by n) are
// row-major bfloat16, and the sums are float.
//
// A block computes tiles of BM by BN, one after another, so any grid of whole clusters is right.
// One of its threads loads slices of a and b into a ring of STAGES stages, and a warpgroup for each
// 64 rows multiplies them. A cluster has CLUSTER_M by CLUSTER_N neighbouring tiles. Its blocks each
// load a part of a slice that they have in common, and send that to the others too.
//
// The edges need no code: a tensor map reads zeros beyond them, and writes nothing there.

#include "hopper.h"

constexpr int depth = 64;  // Of a slice. Its rows then have 128 bytes, which is the widest swizzle.
constexpr int warps = BM / 16;  // Those that multiply. One more loads.
constexpr int cluster_blocks = CLUSTER_M * CLUSTER_N;

struct Shared {
  uint16_t a[STAGES][BM][depth];
  uint16_t b[STAGES][BN][depth];
  uint16_t c[warps][2][16][64];  // A warp fills one box while the other is being stored.
  Barrier full[STAGES];          // The stage's slices have arrived.
  Barrier empty[STAGES];         // Every warp of the cluster has finished with the stage.
};

// A place in the ring, and whether it has gone round an odd number of times.
struct Ring {
  int stage = 0;
  int parity = 0;

  __device__ void advance() {
    if (++stage < STAGES) return;
    stage = 0;
    parity ^= 1;
  }
};

// Calls visit(top, left) for each of this block's tiles. The clusters go through c in bands, column
// by column, so that those which run together cover a square and find their slices in the L2 cache.
template <class Visit>
__device__ void for_each_tile(int m, int n, Visit visit) {
  constexpr int height = BM * CLUSTER_M, width = BN * CLUSTER_N, band = 2048 / height;
  const int rows = (m - 1) / height + 1, columns = (n - 1) / width + 1;
  const int rank = blockIdx.x % cluster_blocks;
  for (int i = blockIdx.x / cluster_blocks; i < rows * columns; i += gridDim.x / cluster_blocks) {
    const int first_row = i / (band * columns) * band, in_band = i % (band * columns);
    const int band_rows = min(band, rows - first_row);
    visit((first_row + in_band % band_rows) * height + rank / CLUSTER_N * BM,
          in_band / band_rows * width + rank % CLUSTER_N * BN);
  }
}

// Loads this block's part of a slice, for the `Sharers` blocks whose ranks are `Apart` apart.
template <int Sharers, int Apart, int Rows>
__device__ void load_slice(uint16_t (&slice)[Rows][depth], const CUtensorMap& map, int x, int y,
                           Barrier& full) {
  if constexpr (Sharers == 1) {
    load_box(slice, map, x, y, full);
  } else {
    const int rank = blockIdx.x % cluster_blocks, part = rank / Apart % Sharers;
    uint16_t blocks = 0;
    for (int i = 0; i < Sharers; ++i) blocks |= 1 << (rank + (i - part) * Apart);
    const int row = part * (Rows / Sharers);
    multicast_box(slice[row], map, x, y + row, full, blocks);
  }
}

__device__ void load_tile(Shared& shared, Ring& ring, const CUtensorMap& a, const CUtensorMap& b,
                          int top, int left, int k) {
  for (int x = 0; x < k; x += depth, ring.advance()) {
    Barrier& full = shared.full[ring.stage];
    shared.empty[ring.stage].wait(ring.parity ^ 1);
    full.arrive_and_expect(sizeof(shared.a[0]) + sizeof(shared.b[0]));
    load_slice<CLUSTER_N, 1>(shared.a[ring.stage], a, x, top, full);
    load_slice<CLUSTER_M, CLUSTER_N>(shared.b[ring.stage], b, x, left, full);
  }
}

// The products of one slice are started before those of the last are waited for, so that the tensor
// cores always have work.
__device__ void multiply_tile(Shared& shared, Ring& ring, float (&sums)[BN / 2], int warp, int k) {
  const int lane = threadIdx.x % 32;
  int last_stage = 0;
  for (int x = 0; x < k; x += depth, ring.advance()) {
    shared.full[ring.stage].wait(ring.parity);
    const uint64_t a = describe_matrix(shared.a[ring.stage][warp / 4 * 64]);
    const uint64_t b = describe_matrix(shared.b[ring.stage]);
    begin_products();
#pragma unroll
    for (int i = 0; i < depth; i += 16) start_product(sums, a + i / 8, b + i / 8, x + i > 0);
    end_products();
    wait_for_products<1>();
    if (x > 0 && lane < cluster_blocks) shared.empty[last_stage].arrive_in(lane);
    last_stage = ring.stage;
  }
  wait_for_products<0>();
  pin(sums);
  if (lane < cluster_blocks) shared.empty[last_stage].arrive_in(lane);
}

// A warp stores its 16 rows in boxes of 64 columns. `stores` counts those.
__device__ void store_rows(uint16_t (&boxes)[2][16][64], int& stores, const float (&sums)[BN / 2],
                           const CUtensorMap& c, int top, int left) {
  const int lane = threadIdx.x % 32, row = lane % 16;
#pragma unroll
  for (int x = 0; x < BN; x += 64) {
    auto& box = boxes[stores++ & 1];
    if (lane == 0) wait_for_stores<1>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 64; i += 16) {
      const int swizzled = (i + lane / 16 * 8) ^ (row % 8 * 8);
      write_16x16(&box[row][swizzled], &sums[(x + i) / 2]);
    }
    show_writes_to_copies();
    __syncwarp();
    if (lane == 0) store_box(c, left + x, top, box);
  }
}

__global__ void __launch_bounds__(32 * (warps + 1))
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
         const __grid_constant__ CUtensorMap c, int m, int n, int k) {
  extern __shared__ __align__(1024) unsigned char memory[];  // The swizzle repeats at 1024 bytes.
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  if (threadIdx.x < STAGES) {
    shared.full[threadIdx.x].init(1);
    shared.empty[threadIdx.x].init(warps * cluster_blocks);
    show_writes_to_copies();
  }
  sync_cluster();

  // The shuffle tells the compiler that all lanes have the same value.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  Ring ring;
  if (warp < warps) {
    float sums[BN / 2] = {};
    int stores = 0;
    for_each_tile(m, n, [&](int top, int left) {
      multiply_tile(shared, ring, sums, warp, k);
      store_rows(shared.c[warp], stores, sums, c, top + 16 * warp, left);
    });
    wait_for_stores<0>();
  } else if (threadIdx.x % 32 == 0) {
    for_each_tile(m, n, [&](int top, int left) { load_tile(shared, ring, a, b, top, left, k); });
  }
  // The other blocks arrive at this one's barriers, so it must not end before they do.
  sync_cluster();
}
