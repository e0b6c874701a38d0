// Findings whose ends lie far apart, or close together.
__kernel void reduce(__global int *out, __global const int *in)
{
    __local int t[64];
    int i = get_local_id(0);
    t[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = 32; s > 0; s >>= 1)
        if (i < s)
            t[i] += t[i + s];
    if (i == 0)
        out[get_group_id(0)] = t[0];
}

__kernel void one_line(__global int *out, __global const int *in)
{
    __local int t[8];
    out[0] += in[get_global_id(0) + 1] + t[get_global_id(0)];
}

void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }
__kernel void two_calls(__global int *out)
{
    if (get_local_id(0) & 1)
        meet();
    else
        meet();
}

__kernel void late_barrier(__global int *out, __global const int *in)
{
    int i = get_local_id(0);
    if (i >= 40) {
        for (int k = 0; k < 30; ++k)
            out[i] += in[k];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

// The racing accesses are neither among the cell's first nor among its last.
__kernel void buried(__global int *n, __global int *out)
{
    int i = get_local_id(0);
    for (int round = 0; round < 20; ++round) {
        if (i == 0)
            n[0] = round;
        if (i == 1 && round == 10)
            out[0] = n[0];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

__kernel void guarded(__global int *out, int n)
{
    int i = get_global_id(0);
    if (i <= n)
        out[i] = 1;
    if (i < 0)
        out[0] = 2;
}

__kernel void swap(__global int *out)
{
    __local int t[2];
    int i = get_local_id(0);
    t[i] = i + 1;
    out[i] = t[1 - i];
}
