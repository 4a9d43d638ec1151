__global__ void step(double* x, double dt) { x[threadIdx.x] += 0.5 * dt; }
