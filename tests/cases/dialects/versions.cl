__kernel void vendor(__global int *out)
{
#if defined(cl_amd_media_ops) && defined(cl_amd_media_ops2)
    out[0] = amd_bfe(0x120u, 4u, 8u);
#endif
#ifdef cl_intel_subgroups
    out[1] = intel_sub_group_shuffle(1, 0u);
#endif
#ifdef cl_nv_pragma_unroll
    out[2] = 1;
#endif
}

__kernel void version(__global int *out, __local int *spare)
{
    out[0] = __OPENCL_C_VERSION__;
    out[1] = __OPENCL_C_VERSION__ >= CL_VERSION_3_1;
    if (out[2])
        spare[0] = 1;
}

#ifdef __opencl_c_ext_fp16_global_atomic_add
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__kernel void halves(__global const half *in, __global atomic_half *out)
{
    half own = in[get_global_id(0)];
    atomic_fetch_min(&out[0], own);
    atomic_fetch_max_explicit(&out[1], own, memory_order_relaxed);
    if (!isnan(own)) {
        atomic_fetch_add_explicit(&out[2], own, memory_order_relaxed);
        atomic_fetch_sub(&out[3], own);
    }
}

// Each work-item has a half of its own, beside another's.
__kernel void sum_of_two(__global atomic_half *sums, __global const half *in, __global half *old)
{
    __local atomic_half kept[8];
    int i = get_global_id(0);
    atomic_store(&kept[i], in[i]);
    old[i] = atomic_fetch_add(&sums[i], atomic_exchange(&kept[i], 0.0h)) + atomic_load(&kept[i]);
}

__kernel void peek(__global half *total, __global half *seen)
{
    atomic_fetch_add_explicit((__global atomic_half *)total, 1.0h, memory_order_relaxed);
    seen[get_global_id(0)] = *total;
}
#endif
