typedef struct Node { int key; float2 at; struct Node *next; } Node;

int twice(int n)
{
    int doubled = n * 2;
    return doubled;
}

void bump(int *counter)
{
    *counter += 1;
}

__kernel void tour(__global int *out, __global const int *in)
{
    int i = get_global_id(0);
    float4 v = (float4)(1.0f, 2.0f, 3.0f, 4.5f);
    Node last = {7, v.zw, 0};
    Node first = {i, v.xy, &last};
    Node *p = &first;
    int table[4];
    table[i] = twice(in[i]) + p->next->key;
    int count = 0;
    bump(&count);
    for (int k = 0; k < 3; k++) count += k;
    for (int k = 0; k < 2; k++) {
        int fresh;
        fresh = k == 0 ? in[0] : in[3];
        int i = fresh;
        count += i;
    }
    out[i] = table[i] + count;
}

__kernel void await(volatile __global int *flag)
{
    while (*flag == 0)
        ;
}

__kernel void count(__global int *total)
{
    atomic_add(total, (int)get_global_id(0));
}

__kernel void stage(__global int *out, __global const int *in)
{
    __local int tile[2];
    event_t copied = async_work_group_copy(tile, in + 2, 2, 0);
    wait_group_events(1, &copied);
    out[get_global_id(0)] = tile[get_local_id(0)] + in[100];
}

__kernel void reread(__global int *cell, __global int *out)
{
    if (get_group_id(0) == 1)
        *cell = 5;
    else
        for (int k = 0; k < 4; k++)
            out[k] = *cell;
}

__kernel void shade(__global float *out, __read_only image2d_t picture)
{
    int x = get_global_id(0);
    float weights[2] = {0.5f, 0.25f};
    out[x] = read_imagef(picture, (int2)(x, 0)).y * weights[x];
}
