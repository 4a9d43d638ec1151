// The hand-written OpenMP loops. The benchmark compiles them for the machine that it runs on.

void saxpy(float a, const float* restrict x, float* restrict y, int n) {
#pragma omp parallel for simd schedule(static)
  for (int i = 0; i < n; ++i) y[i] = a * x[i] + y[i];
}

typedef struct {
  float h, hu, hv;
} Cell;

static inline Cell advance(Cell west, Cell east, Cell south, Cell north, float dt_over_dx) {
  const float g = 0.5f * 9.81f, k = 0.5f * dt_over_dx;
  const float uw = west.hu / west.h, ue = east.hu / east.h;
  const float vs = south.hv / south.h, vn = north.hv / north.h;
  const Cell next = {
      0.25f * (west.h + east.h + south.h + north.h) + k * (west.hu - east.hu + south.hv - north.hv),
      0.25f * (west.hu + east.hu + south.hu + north.hu) +
          k * (west.hu * uw + g * west.h * west.h - east.hu * ue - g * east.h * east.h +
               south.hu * vs - north.hu * vn),
      0.25f * (west.hv + east.hv + south.hv + north.hv) +
          k * (west.hv * uw - east.hv * ue + south.hv * vs + g * south.h * south.h - north.hv * vn -
               g * north.h * north.h)};
  return next;
}

// Whole rows, with the two cells at the walls kept out of the vector loop. nx is at least 2.
void shallow_water(const float* restrict h, const float* restrict hu, const float* restrict hv,
                   float* restrict next_h, float* restrict next_hu, float* restrict next_hv, int nx,
                   int ny, float dt_over_dx) {
#pragma omp parallel for schedule(static)
  for (int y = 0; y < ny; ++y) {
    const long row = (long)y * nx, below = y > 0 ? row - nx : row,
               above = y + 1 < ny ? row + nx : row;
    const float below_sign = y > 0 ? 1 : -1, above_sign = y + 1 < ny ? 1 : -1;
#define AT(i, u_sign, v_sign) ((Cell){h[i], (u_sign) * hu[i], (v_sign) * hv[i]})
#define STEP(x, west, east)                                                                 \
  {                                                                                         \
    const Cell next = advance(west, east, AT(below + (x), 1, below_sign),                   \
                              AT(above + (x), 1, above_sign), dt_over_dx);                  \
    next_h[row + (x)] = next.h, next_hu[row + (x)] = next.hu, next_hv[row + (x)] = next.hv; \
  }
    STEP(0, AT(row, -1, 1), AT(row + 1, 1, 1))
#pragma GCC ivdep
    for (long x = 1; x < nx - 1; ++x) STEP(x, AT(row + x - 1, 1, 1), AT(row + x + 1, 1, 1))
    STEP(nx - 1, AT(row + nx - 2, 1, 1), AT(row + nx - 1, -1, 1))
  }
}
