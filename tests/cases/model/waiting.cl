// Loops that wait, and loops that only look as if they did.

__kernel void on_nobody(__global int *out, int n)
{
    while (n != 1) {}
}

// The state is in private memory, which each iteration changes and puts back.
__kernel void with_private_state(volatile __global int *flag, int at)
{
    int notes[4] = {0, 0, 0, 0};
    while (*flag == 0) {
        notes[at] = 1;
        notes[at] = 0;
    }
}

__kernel void counting_in_private_memory(__global int *out, int at)
{
    int counts[2] = {0, 0};
    while (counts[at] < 5000)
        counts[at]++;
    *out = counts[at];
}

// The whole of group 0 waits, round a barrier, for `setter` to raise the flag.
__kernel void as_a_group(__global int *flag, __global int *out, int setter)
{
    __local int seen;
    if (get_group_id(0) == setter && get_local_id(0) == 0)
        atomic_xchg(flag, 7);
    if (get_group_id(0) != 0)
        return;
    for (;;) {
        if (get_local_id(0) == 0)
            seen = atomic_or(flag, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        int value = seen;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (value != 0) {
            out[get_local_id(0)] = value;
            break;
        }
    }
}

// Little patience is enough, because a loop that polls lets the others run.
__kernel void with_little_patience(__global int *flag, __global int *work, __global int *out)
{
    int i = get_global_id(0);
    work[i] = i + 1;
    if (i == get_global_size(0) - 1)
        atomic_xchg(flag, 1);
    if (i == 0) {
        int seen = 0;
        for (int tries = 0; tries < 6 && !seen; tries++)
            seen = atomic_or(flag, 0);
        *out = seen;
    }
}

// Each turn changes shared memory, so this never polls; only its length lets the other group run.
__kernel void busily(__global int *flag, __global uint *turns)
{
    if (get_group_id(0) == 1)
        atomic_xchg(flag, 1);
    while (atomic_or(flag, 0) == 0)
        atomic_inc(turns);
}

__kernel void on_any_of_several(__global int *flags)
{
    int any = 0;
    while (!any)
        for (int k = 0; k < 3; k++)
            any |= atomic_or(&flags[k], 0);
}

// The others wait at the barrier for one that spins.
__kernel void before_a_barrier(__global int *flag)
{
    if (get_local_id(0) == 0)
        while (atomic_or(flag, 0) == 0) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(flag, 1);
}

__kernel void on_a_plain_read(__global int *flag)
{
    if (get_group_id(0) == 1)
        *flag = 1;
    while (*flag == 0) {}
}

__kernel void counting_for_ever(__global int *out)
{
    for (uint n = 1; n != 0; n += 2) {}
}

// A lock whose holder releases it inside the loop works even in lock-step.
__kernel void lock_inside_the_loop(__global int *lock, __global int *count)
{
    for (bool done = false; !done;)
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            *count += 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            done = true;
        }
}

// Lanes take turns, and then meet at a barrier in a loop.
__kernel void turns_then_barrier(__global int *turn, __global int *order)
{
    int l = get_local_id(0), size = get_local_size(0);
    for (int round = 0; round < 2; round++) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        while (atomic_or(turn, 0) != round * size + size - 1 - l) {}
        order[round * size + l] = atomic_inc(turn);
    }
}
