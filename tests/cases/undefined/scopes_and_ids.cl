__kernel void wait(void)
{
    work_group_barrier(FLAGS, SCOPE);
}

__kernel void swap(__global atomic_int *place)
{
    int expected = 0;
    atomic_compare_exchange_strong_explicit(place, &expected, 1, memory_order_seq_cst, FLAGS, SCOPE);
}

__kernel void fence(void)
{
    atomic_work_item_fence(FLAGS, memory_order_acq_rel, SCOPE);
}

__kernel void broadcast(__global int *out)
{
    *out = work_group_broadcast(1, (size_t)FLAGS, (size_t)SCOPE);
}
