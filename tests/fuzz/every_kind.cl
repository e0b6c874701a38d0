#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { char tag; float3 at; half w[2]; } Entry;

kernel void k(global int *out, global const Entry *entries, local int *scratch, int2 by,
              read_only image2d_t picture, sampler_t how)
{
    int i = get_global_id(0);
    scratch[get_local_id(0)] = entries[i].tag + by.y;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[0] + read_imagef(picture, how, (float2)(i, 0.5f)).x;
}
