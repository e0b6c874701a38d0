// More mistakes, and kernels whose order is the device's choice, for groups of 256.

// A sum of floats in pairs of neighbours, with no barrier between the steps.
__kernel void pairwise_sum(__global const float *in, __global float *sums)
{
    __local float part[256];
    int me = get_local_id(0);
    part[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int apart = 1; apart < 256; apart *= 2)
        if (me % (2 * apart) == 0)
            part[me] += part[me + apart];
    if (me == 0)
        sums[get_group_id(0)] = part[0];
}

// Transposes tiles of 16 by 16, with no barrier.
__kernel void transpose_tile(__global const int *in, __global int *out)
{
    __local int tile[16][16];
    int me = get_local_id(0);
    tile[me / 16][me % 16] = in[get_global_id(0)];
    out[get_global_id(0)] = tile[me % 16][me / 16];
}

// A scan with no barrier between its steps.
__kernel void scan_no_barrier(__global const int *in, __global int *out)
{
    __local volatile int run[256];
    int me = get_local_id(0);
    run[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < 256; reach *= 2)
        if (me >= reach)
            run[me] += run[me - reach];
    out[get_global_id(0)] = run[me];
}

// No bug: a list, each of whose links is whoever came before.
__kernel void link_up(__global int *head, __global int *next)
{
    int i = get_global_id(0);
    next[i] = atomic_xchg(head, i + 1);
}

// No bug: each group reserves room for all that it keeps.
__kernel void reserve(__global const int *in, __global int *used, __global int *kept)
{
    __local int count, start;
    int i = get_global_id(0), place = -1;
    if (get_local_id(0) == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (in[i] % 3 == 0)
        place = atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        start = atomic_add(used, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (place >= 0)
        kept[start + place] = i;
}

// No bug: four lists, side by side.
__kernel void buckets(__global const int *in, __global int *used, __global int *kept)
{
    int i = get_global_id(0), bucket = in[i] % 4;
    kept[bucket * get_global_size(0) + atomic_inc(&used[bucket])] = i;
}

// Turns the data round, in place.
__kernel void mirror(__global int *data)
{
    int i = get_global_id(0);
    data[i] = data[get_global_size(0) - 1 - i];
}

// Every work-item adds to one total, without atomics.
__kernel void add_up(__global const float *in, __global float *total)
{
    *total += in[get_global_id(0)];
}
