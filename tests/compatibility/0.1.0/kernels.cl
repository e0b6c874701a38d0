typedef struct { char tag; float weight; } Entry;

kernel void weigh(global float *out, global const Entry *entries, local float *scratch, int2 by,
                  read_only image2d_t picture, sampler_t how)
{
    int i = get_global_id(0), l = get_local_id(0);
    scratch[l] = entries[i].tag * entries[i].weight + by.y;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[1 - l] + read_imagef(picture, how, (float2)(i, 0.5f)).x;
    printf("%d ", i);
}

// Each item adds its neighbour, which races.
kernel void recur(global int *data)
{
    int i = get_global_id(0);
    data[i + 1] += data[i];
}

kernel void square(global int *data)
{
    data[get_global_id(0)] *= data[get_global_id(0)];
}
