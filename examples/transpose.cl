// Transposes a square matrix through local memory. Build with -DPAD=1 to end the bank conflicts.
#ifndef PAD
#define PAD 0
#endif

__kernel void transpose(__global float *out, __global const float *in)
{
    __local float tile[32][32 + PAD];
    int x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);
    int left = get_group_id(0) * 32, top = get_group_id(1) * 32;

    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}
