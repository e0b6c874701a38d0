// Group 0 starts two copies, waits for one, and raises a flag. Group 1 takes the row of the first.
#if __OPENCL_C_VERSION__ >= 200
__kernel void two_copies(__global int *rows, __global atomic_int *ready, __global int *out)
{
    __local int tile[2];
    int l = get_local_id(0);
    if (get_group_id(0) == 0) {
        tile[l] = l + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t events[2];
        events[1] = async_work_group_copy(rows + 2, tile, 2, 0);
        events[0] = async_work_group_copy(rows, tile, 2, 0);
        wait_group_events(1, &events[FIRST]);
        if (l == 0)
            atomic_store(ready, 1);
        wait_group_events(1, &events[1 - FIRST]);
    } else {
        out[l] = atomic_load(ready) ? rows[l] : l + 1;
    }
}

// The flag is in global memory and the data in local memory. The fences name only the flag's.
__kernel void by_fences(__global atomic_int *ready, __global int *out)
{
    __local int result;
    if (get_local_id(0) == 0) {
        result = 42;
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
        atomic_store_explicit(ready, 1, memory_order_relaxed);
    } else {
        bool there = atomic_load_explicit(ready, memory_order_relaxed);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, ORDER, memory_scope_device);
        *out = there ? result : 42;
    }
}
#endif

// OpenCL C 1.x has no flag for images.
__kernel void paint_twice(__write_only image2d_t canvas)
{
    int x = get_local_id(0);
    write_imagei(canvas, (int2)(x, 0), (int4)(x));
    barrier(CLK_GLOBAL_MEM_FENCE);
    write_imagei(canvas, (int2)(1 - x, 0), (int4)(x));
}

__kernel void wait_in_any_order(__global const int *in, __global int *out)
{
    __local int rows[2];
    int l = get_local_id(0);
    event_t events[2];
    events[l] = async_work_group_copy(rows, in, 1, 0);
    events[1 - l] = async_work_group_copy(rows + 1, in + 1, 1, 0);
    wait_group_events(2, events);
    out[l] = rows[1 - l];
}

// Every item stores one value in each round. A read races with the next round's store.
__kernel void store_each_round(__global int *seen, int step)
{
    __local char width[2];
    for (int round = 0; round < 3; round++) {
        width[0] = 7 + step * round;
        width[1] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        seen[get_global_id(0)] = width[0] + width[1];
    }
}

// What item 1 reads is not what it stored, unless item 0's last store comes first.
__kernel void store_overtaken(__global int *width, __global int *seen)
{
    int i = get_global_id(0);
    if (i == 1)
        *width = 7;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i == 0)
        *width = 8;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i == 0)
        *width = 7;
    else
        *seen = *width;
}
