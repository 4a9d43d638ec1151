// Stands in for common.inc where a plugin takes only plain functions. It is both C and C++.

void advance(unsigned* values, unsigned step, int count) {
  for (int i = 0; i < count; ++i) values[i] = values[i] * 3u + step;
}

// A plain function does not see its grid, which is two blocks of 64.
void sum_blocks(const int* values, int* sums) {
  sums[0] = sums[1] = 0;
  for (int i = 0; i < 128; ++i) sums[i / 64] += values[i];
}
