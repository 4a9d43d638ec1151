// y = a * x, for a row-major a. A plain function: a launch calls it once.
//
// A compiler may not reorder a floating-point sum, so each row keeps LANES separate sums, which it
// can put in vector registers.
void matvec(const float* restrict a, const float* restrict x, float* restrict y, int rows,
            int columns) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    const float* line = a + (long)row * columns;
    float lanes[LANES] = {0};
    int column = 0;
    for (; column + LANES <= columns; column += LANES) {
      for (int lane = 0; lane < LANES; ++lane)
        lanes[lane] += line[column + lane] * x[column + lane];
    }

    float sum = 0;
    for (; column < columns; ++column) sum += line[column] * x[column];
    for (int lane = 0; lane < LANES; ++lane) sum += lanes[lane];
    y[row] = sum;
  }
}
