// Accesses that are not one whole element each.
typedef struct { int a; float b; } Pair;
typedef struct { char tag; float3 at; short weights[2]; } Padded;

__kernel void parts(__global float4 *out, __global Pair *pairs)
{
    __local float4 t[4];
    __local Pair s[4];
    int i = get_local_id(0);
    s[i].a = 7;
    s[i].b = 2.5f;
    t[i] = (float4)(1, 2, 3, 4);
    t[i].y = 9;
    out[i] = t[i];
    pairs[i] = s[i];
}

__kernel void padded(__global Padded *out)
{
    __local Padded own;
    __local int2 half_done[1];
    own.tag = 1;
    own.at = (float3)(2, 3, 4);
    own.weights[0] = 5;
    own.weights[1] = 6;
    out[0] = own;
    half_done[0].y = 8;
}

__kernel void spans(__global float *d, __global float4 *v, __global int *words, __constant int *table)
{
    vstore4(vload4(0, d + 1), 0, d + 5);
    vstore4((float4)(1, 2, 3, 4), 0, (__global float *)v + 2);
    ((__global uchar *)words)[5] = table[2];
}

__kernel void overlap(__global float *d)
{
    vstore4((float4)(1, 2, 3, 4), 0, d + 3 * get_global_id(0));
}

__kernel void atomics(__global int *n)
{
    atomic_add(n, 5);
    atomic_cmpxchg(n, 0, 9);
}

__kernel void copies(__global const int *in, __global int *out)
{
    __local int tile[2][2];
    event_t done = async_work_group_copy(&tile[0][0], in + 4, 4, 0);
    wait_group_events(1, &done);
    out[get_global_id(0)] = tile[1][get_local_id(0)];
}

__kernel void pixels(__read_only image2d_t in, __write_only image2d_t out)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(out, (int2)(at.x + 1, at.y), read_imageui(in, at) + (uint4)(at.x, at.y, 0, 1));
}

__kernel void twice(__global int *a, __global int *b)
{
    a[0] = 3;
    b[1] = b[0] + 1;
}

__kernel void past_the_end(__global int *out)
{
    out[get_global_id(0) + 1] = 1;
}

// Each group writes one element, and reads the first.
__kernel void leftovers(__global int *out)
{
    __local int t[3];
    int g = get_group_id(0);
    t[g] = 10 + g;
    out[g] = t[0];
}

#if __OPENCL_C_VERSION__ >= 200
__kernel void relay(__read_write image2d_t img, __global int *out)
{
    if (get_global_id(0) == 0)
        write_imagei(img, (int2)(0, 0), (int4)(7));
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_global_id(0) == 1)
        out[0] = read_imagei(img, (int2)(0, 0)).x;
}
#endif
