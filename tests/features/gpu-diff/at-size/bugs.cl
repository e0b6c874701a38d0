// Ordinary mistakes, for groups of 256. Every access stays in bounds, and every kernel ends.

// The largest of each group, with no barrier between the steps.
__kernel void largest_no_barrier(__global const int *in, __global int *largest)
{
    __local int best[256];
    int me = get_local_id(0);
    best[me] = in[get_global_id(0)] * 256 + (me * 37) % 256;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int apart = 128; apart > 0; apart >>= 1)
        if (me < apart)
            best[me] = max(best[me], best[me + apart]);
    if (me == 0)
        largest[get_group_id(0)] = best[0];
}

// A dot product whose last six steps trust the warp, without 'volatile'.
__kernel void dot_trusts_the_warp(__global const float *a, __global float *dots)
{
    __local float sum[256];
    int me = get_local_id(0);
    sum[me] = a[get_global_id(0)] * 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int apart = 128; apart > 32; apart /= 2) {
        if (me < apart)
            sum[me] += sum[me + apart];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me < 32) {
        sum[me] += sum[me + 32];
        sum[me] += sum[me + 16];
        sum[me] += sum[me + 8];
        sum[me] += sum[me + 4];
        sum[me] += sum[me + 2];
        sum[me] += sum[me + 1];
    }
    if (me == 0)
        dots[get_group_id(0)] = sum[0];
}

// Reverses each group's part through local memory, with no barrier.
__kernel void reverse_tile(__global const int *in, __global int *out)
{
    __local int tile[256];
    int me = get_local_id(0);
    tile[me] = -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[me] = in[get_global_id(0)];
    out[get_global_id(0)] = tile[255 - me];
}

// Differences of neighbours, in place.
__kernel void differences(__global int *data)
{
    int i = get_global_id(0);
    if (i > 0)
        data[i] -= data[i - 1];
}

// A step of heat flow on a grid 256 wide, in place.
__kernel void relax(__global float *heat)
{
    int i = get_global_id(0), n = get_global_size(0);
    if (i >= 256 && i < n - 256)
        heat[i] = (heat[i - 1] + heat[i + 1] + heat[i - 256] + heat[i + 256]) / 4;
}

// Sums by key, without atomics.
__kernel void weigh(__global const int *in, __global int *totals)
{
    int i = get_global_id(0);
    totals[in[i] % 32] += i % 7 + 1;
}

// Many work-items have the same key, and each stores its own id.
__kernel void scatter(__global const int *in, __global int *owner)
{
    int i = get_global_id(0);
    owner[(in[i] * 131 + i / 8) % 1024] = i;
}

// The largest of all, tested and set in two steps.
__kernel void test_then_set(__global const int *in, __global int *largest)
{
    int value = in[get_global_id(0)] * 65536 + get_global_id(0);
    if (value > *largest)
        *largest = value;
}

// Tickets that are taken to come in the order of the ids.
__kernel void number_in_order(__global int *next, __global int *ticket)
{
    ticket[get_global_id(0)] = atomic_inc(next);
}

// A histogram for each group, whose bins are added to without atomics.
__kernel void local_histogram(__global const int *in, __global int *out)
{
    __local int bins[16];
    int me = get_local_id(0);
    if (me < 16)
        bins[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    bins[in[get_global_id(0)] % 16]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 16)
        out[get_group_id(0) * 16 + me] = bins[me];
}
