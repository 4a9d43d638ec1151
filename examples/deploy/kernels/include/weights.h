#pragma once

// A triangular window, whose weights add up to 1.
__device__ inline float weight(int offset, int radius) {
  const int distance = offset < 0 ? -offset : offset;
  return static_cast<float>(radius + 1 - distance) /
         static_cast<float>((radius + 1) * (radius + 1));
}
