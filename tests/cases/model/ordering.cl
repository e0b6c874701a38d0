// OpenCL C 2.0's memory model, sub-groups and asynchronous copies.
#define FLAG ((__global atomic_int *)flag)
#define RELAXED memory_order_relaxed, memory_scope_device

// Item 1 continues the release sequence of item 0, or ends it.
__kernel void release_sequence(__global int *data, __global int *flag, __global int *out, int stores)
{
    int i = get_global_id(0);
    if (i == 0) {
        *data = 5;
        atomic_store_explicit(FLAG, 1, memory_order_release, memory_scope_device);
    } else if (i == 1) {
        while (atomic_load_explicit(FLAG, RELAXED) != 1) {}
        if (stores)
            atomic_store_explicit(FLAG, 2, RELAXED);
        else
            atomic_fetch_add_explicit(FLAG, 1, RELAXED);
    } else {
        while (atomic_load_explicit(FLAG, RELAXED) != 2) {}
        atomic_load_explicit(FLAG, memory_order_acquire, memory_scope_device);
        *out = *data;
    }
}

// A flag in global memory orders local memory only through fences that name both.
__kernel void across_spaces(__global int *flag, __global int *out, uint flags)
{
    __local int data;
    if (get_local_id(0) == 0) {
        data = 5;
        atomic_work_item_fence(flags, memory_order_release, memory_scope_work_group);
        atomic_store_explicit(FLAG, 1, RELAXED);
    } else {
        while (atomic_load_explicit(FLAG, RELAXED) == 0) {}
        atomic_work_item_fence(flags, memory_order_acquire, memory_scope_work_group);
        *out = data;
    }
}

// All of a group write; its leader hands that over; all of the last group read.
__kernel void through_barriers(__global int *parts, __global int *flag, __global int *out)
{
    __local int last;
    parts[get_global_id(0)] = get_global_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        last = atomic_fetch_add(FLAG, 1) == get_num_groups(0) - 1;
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    if (last)
        out[get_local_id(0)] = parts[get_local_id(0)] + parts[get_global_size(0) - 1];
}

__kernel void lock_by_compare_exchange(__global int *flag, __global int *count)
{
    int expected = 0;
    while (!atomic_compare_exchange_weak(FLAG, &expected, 1))
        expected = 0;
    *count += 1;
    atomic_store(FLAG, 0);
}

__kernel void among_lanes(__global int *out)
{
    int lane = get_sub_group_local_id(), i = get_global_id(0);
    int below = sub_group_shuffle_up(10 * i, 1);
    int votes = 0;
    if (lane % 2)
        votes = sub_group_ballot(1).x;
    out[3 * i] = lane > 0 ? below : -1;
    out[3 * i + 1] = votes;
    out[3 * i + 2] = sub_group_scan_exclusive_add(i) + 100 * work_group_broadcast(i, 5);
}

__kernel void from_an_absent_lane(__global int *out) { out[get_global_id(0)] = sub_group_shuffle_down(1, 1); }

__kernel void within_a_sub_group(__global int *out, __local int *row)
{
    int l = get_local_id(0);
    row[l] = l;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = row[l ^ 1];
}

__kernel void copy_in(__global const int *in, __global int *out, __local int *row, int early)
{
    event_t copied = async_work_group_strided_copy(row, in, get_local_size(0), 2, 0);
    if (early)
        out[get_local_id(0)] = row[get_local_id(0)];
    wait_group_events(1, &copied);
    out[get_local_id(0)] = row[get_local_id(0)];
}

__kernel void copy_out_unprepared(__global int *out, __local int *row)
{
    row[get_local_id(0)] = 1;
    event_t copied = async_work_group_copy(out, row, get_local_size(0), 0);
    wait_group_events(1, &copied);
}

__global int launches = 40;
void add(int *to, int amount) { *to += amount; }

__kernel void generic_and_ragged(__global int *out)
{
    __local int shared[4];
    int own = 0, l = get_local_id(0);
    shared[l] = 0;
    for (int k = 0; k < 2; k++)
        add(k ? &own : (int *)&shared[l], get_local_size(0) + (to_local(k ? &own : (int *)shared) != 0));
    out[get_global_id(0)] = launches + 100 * shared[l] + own;
}
