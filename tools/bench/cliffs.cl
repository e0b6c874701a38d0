// With -DDETAIL, each kernel does about the same work, but uses one construct that could slow the entire launch.

__kernel void window(__global float *out, __global const float *in, int n)
{
    const int i = get_global_id(0);
    float sum = 0;
    for (int k = -16; k <= 16; k++)
#ifdef DETAIL
        sum += in[clamp(i * 2 + k, 0, n / 4)];
#else
        sum += in[(i + k + n) % n];
#endif
    out[i] = sum;
}

typedef struct { uint value, unused; } Cell;

__kernel void iterate(__global uint *out, __global const Cell *in)
{
    Cell cell = in[get_global_id(0)];
    cell.value = get_global_id(0);
    for (int i = 0; i < 4000; i++)
        cell.value = cell.value * 69069 + (cell.value >> 9);
    out[get_global_id(0)] = cell.value;
}

__kernel void shuffle_words(__global uint *out, uint which)
{
    uint words[3] = {get_global_id(0), 5, 9};
    for (int i = 0; i < 64; i++) {
        words[0] ^= words[1] << 3;
        words[1] += rotate(words[2], 9u);
        words[2] -= words[0];
    }
#ifdef DETAIL
    out[get_global_id(0)] = words[which];
#else
    out[get_global_id(0)] = words[2];
#endif
}

__kernel void look_up(__global uint *out)
{
    __local uint squares[64];
#ifdef DETAIL
    for (uint k = 0; k < 64; k++)
        squares[k] = k * k;
#else
    squares[get_local_id(0)] = get_local_id(0) * get_local_id(0);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    uint x = get_global_id(0);
    for (int k = 0; k < 1000; k++)
        x += squares[(x + k) % 64];
    out[get_global_id(0)] = x;
}

#ifdef DETAIL
__kernel void edges(__global float4 *out, __read_only image2d_t in)
#define PIXEL(x, y) read_imagef(in, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, (int2)(x, y))
#else
__kernel void edges(__global float4 *out, __global const uchar4 *in)
#define PIXEL(x, y) (convert_float4(in[clamp(y, 0, 1023) * 1024 + clamp(x, 0, 1023)]) / 255)
#endif
{
    const int x = get_global_id(0), y = get_global_id(1);
    out[y * 1024 + x] = 4 * PIXEL(x, y) - PIXEL(x - 1, y) - PIXEL(x + 1, y) - PIXEL(x, y - 1) - PIXEL(x, y + 1);
}

__kernel void smooth(__global int *data, __global const int *copy)
{
#ifdef DETAIL
    copy = data;
#endif
    data[get_global_id(0)] = copy[get_global_id(0) ^ 1] / 2;
}

__kernel void largest(__global uint *out, __global const uint *in)
{
    __local uint best[128];
    const uint me = get_local_id(0);
#ifdef DETAIL
    if (me != 100)
#endif
        best[me] = in[get_global_id(0)];
    for (uint reach = 64; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach)
            best[me] = max(best[me], best[me + reach]);
    }
    if (me == 0)
        out[get_group_id(0)] = best[0];
}

__kernel void locked(volatile __global int *lock, volatile __global int *total)
{
    while (atomic_xchg(lock, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *total += 2;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}
