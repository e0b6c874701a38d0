#ifdef cl_intel_subgroups
#error "A vendor's extension is off until its pragma."
#endif
#pragma OPENCL EXTENSION cl_intel_subgroups : enable
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : enable

__kernel void slide(__global int *down, __global int *up, __global int *swapped)
{
    int i = get_global_id(0);
    down[i] = intel_sub_group_shuffle_down(i, 10 + i, 3u);
    up[i] = intel_sub_group_shuffle_up(10 + i, i, 1u);
    swapped[i] = intel_sub_group_shuffle_xor(i, 1u) + sub_group_shuffle(100 * i, 2u) + sub_group_reduce_max(1000 * i);
}

__kernel void blocks(__global const uint *in, __global uint *out, int shift, int each)
{
    uint2 rows = intel_sub_group_block_read2(in + each * get_sub_group_local_id());
    intel_sub_group_block_write2(out + shift, rows.yx);
}

__kernel void wide_field(__global uint *out, uint count)
{
    *out = bitfield_extract_unsigned(0xF0u, 4, count);
}

#if __OPENCL_C_VERSION__ >= 200
__kernel void reals(__global const float *in, __global atomic_float *f, __global atomic_double *d)
{
    float own = in[get_global_id(0)];
    atomic_fetch_min(&f[0], own);
    atomic_fetch_max_explicit(&f[1], own, memory_order_relaxed);
    if (!isnan(own)) {
        atomic_fetch_add_explicit(&f[2], own, memory_order_relaxed);
        atomic_fetch_sub(d, (double)own);
    }
}
#endif
