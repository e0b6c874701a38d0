#define COUNT_UP(n) for (int i = 0; i < limit; ++i) out[n] += step * 2;

// Each loop has an invariant to hoist, and there are more loops than a small list holds in place.
__kernel void many_loops(__global int* out, int limit, int step) {
    COUNT_UP(0) COUNT_UP(1) COUNT_UP(2) COUNT_UP(3) COUNT_UP(4) COUNT_UP(5)
}
