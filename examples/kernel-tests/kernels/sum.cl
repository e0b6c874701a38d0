// Each work-group adds up its share of `in`, halving the number of active work-items at every step.
__kernel void sum(__global const int *in, __global int *out, __local int *partial)
{
    int l = get_local_id(0);

    partial[l] = in[get_global_id(0)];
    for (int active = get_local_size(0) / 2; active > 0; active /= 2) {
#ifndef FORGET_BARRIER
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (l < active)
            partial[l] += partial[l + active];
    }
    if (l == 0)
        out[get_group_id(0)] = partial[0];
}

// The same sums, slowly and plainly.
__kernel void sum_serially(__global const int *in, __global int *out)
{
    if (get_local_id(0) == 0) {
        int total = 0;
        for (int i = 0; i < get_local_size(0); i++)
            total += in[get_global_id(0) + i];
        out[get_group_id(0)] = total;
    }
}
