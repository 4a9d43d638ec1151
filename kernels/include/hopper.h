// Hopper's asynchronous instructions, one function for each. NVIDIA's PTX manual has their rules.
#pragma once

#include <cuda.h>
#include <stdint.h>

__device__ inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Waits for every thread of the cluster, and makes what they wrote visible.
__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Copies run apart from the threads, and see this thread's writes to shared memory only after this.
__device__ inline void show_writes_to_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// A barrier in shared memory. A phase ends once all its arrivals and expected bytes have come.
struct Barrier {
  uint64_t state;

  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // Arrives at the barrier that has this one's place in a block of the cluster.
  __device__ void arrive_in(int block) {
    asm volatile(
        "{ .reg .b32 remote;"
        "  mapa.shared::cluster.u32 remote, %0, %1;"
        "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(shared_address(this)),
        "r"(block)
        : "memory");
  }

  // Waits for the end of an even (0) or odd (1) phase. A new barrier has just ended an odd one.
  __device__ void wait(int parity) {
    for (int ended = 0; !ended;) {
      asm volatile(
          "{ .reg .pred ended;"
          "  mbarrier.try_wait.parity.shared.b64 ended, [%1], %2;"
          "  selp.b32 %0, 1, 0, ended; }"
          : "=r"(ended)
          : "r"(shared_address(this)), "r"(parity)
          : "memory");
    }
  }
};

// Starts to copy the map's box at (x, y), with zeros beyond the edges. `barrier` counts the bytes.
__device__ inline void load_box(void* to, const CUtensorMap& map, int x, int y, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(to)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&barrier))
      : "memory");
}

// The same, to that place and that barrier in each block of the cluster whose bit is set.
__device__ inline void multicast_box(void* to, const CUtensorMap& map, int x, int y,
                                     Barrier& barrier, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(to)),
      "l"(&map), "r"(x), "r"(y), "r"(shared_address(&barrier)), "h"(blocks)
      : "memory");
}

// Starts to copy a box to (x, y), without what lies beyond the edges.
__device__ inline void store_box(const CUtensorMap& map, int x, int y, const void* from) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(x), "r"(y), "r"(shared_address(from))
      : "memory");
}

// Waits until all but the last `Pending` of this thread's stores have read their shared memory.
template <int Pending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// A warp rounds 16x16 of its sums to bfloat16, and writes them to shared memory. Each lane has
// eight of the sums, and says where half (lane / 16) of row (lane % 16) goes.
__device__ inline void write_16x16(void* half_row, const float* sums) {
  uint32_t pairs[4];
#pragma unroll
  for (int i = 0; i < 4; ++i)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pairs[i]) : "f"(sums[2 * i + 1]), "f"(sums[2 * i]));
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                   shared_address(half_row)),
               "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

// Describes to the tensor cores a matrix whose rows have 128 bytes and the swizzle of that size.
__device__ inline uint64_t describe_matrix(const void* start) {
  constexpr uint64_t swizzle_128 = 1, bytes_in_eight_rows = 1024;
  return swizzle_128 << 62 | (bytes_in_eight_rows / 16) << 32 |
         shared_address(start) % 0x40000 / 16;
}

// A batch of products is started between these two, by all four warps of a warpgroup.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void end_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the last `Pending` batches.
template <int Pending>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from reading the sums any earlier than here.
template <int Count>
__device__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// The instruction names each register of its sums. Its other operands are listed first, as if they
// were outputs too, so that the sums have the same numbers at every width.
// clang-format off
#define NAMES_32 "%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23," \
  "%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34"
#define NAMES_64 NAMES_32 ",%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50," \
  "%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66"
#define NAMES_128 NAMES_64 ",%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82," \
  "%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103," \
  "%104,%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121," \
  "%122,%123,%124,%125,%126,%127,%128,%129,%130"
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define SUMS_64(i) SUMS_32(i), SUMS_32(i + 32)
#define SUMS_128(i) SUMS_64(i), SUMS_64(i + 64)

// Starts sums = a * transpose(b), or += if `adds`, for a of 64x16 and b of WIDTHx16.
#define DEFINE_PRODUCT(WIDTH, COUNT)                                                             \
  __device__ inline void start_product(float (&sums)[COUNT], uint64_t a, uint64_t b, int adds) { \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %2, 0;"                                   \
                 "  wgmma.mma_async.sync.aligned.m64n" #WIDTH "k16.f32.bf16.bf16"                \
                 "  {" NAMES_##COUNT "}, %0, %1, adds, 1, 1, 0, 0; }"                            \
                 : "+l"(a), "+l"(b), "+r"(adds), SUMS_##COUNT(0));                               \
  }
DEFINE_PRODUCT(64, 32)
DEFINE_PRODUCT(128, 64)
DEFINE_PRODUCT(256, 128)
// clang-format on
