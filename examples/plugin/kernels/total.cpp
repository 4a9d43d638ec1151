// Adds up x, in LANES separate sums.
void total(const int* x, int* sum, int n) {
  int lanes[LANES] = {};
  int i = 0;
  for (; i + LANES <= n; i += LANES) {
    for (int lane = 0; lane < LANES; ++lane) lanes[lane] += x[i + lane];
  }
  *sum = 0;
  for (; i < n; ++i) *sum += x[i];
  for (const int lane : lanes) *sum += lane;
}
