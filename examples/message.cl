// One group posts a message and then a flag. Another looks at the flag, and then at the message.
__kernel void message(__global int *box, __global int *seen)
{
    if (get_global_id(0) == 0) {
        atomic_xchg(&box[0], 42);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(&box[1], 1);
    } else if (atomic_or(&box[1], 0)) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        seen[0] = 1;
        seen[1] = atomic_or(&box[0], 0);
    }
}
