// One pass of a radix sort within each group: count the digits of each item's keys, scan the counts, and scatter.
#define ITEMS 64
#define PER_ITEM 16
#define DIGITS 16

__kernel void sort_pass(__global uint *out, __global const uint *keys, uint shift)
{
    __local uint counts[DIGITS][ITEMS], starts[DIGITS];
    const uint me = get_local_id(0);
    __global const uint *mine = keys + get_global_id(0) * PER_ITEM;

    for (uint digit = 0; digit < DIGITS; digit++)
        counts[digit][me] = 0;
    for (__global const uint *key = mine; key < mine + PER_ITEM; key++)
        counts[(*key >> shift) % DIGITS][me]++;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (me < DIGITS) {
        uint sum = 0;
        for (uint item = 0; item < ITEMS; item++) {
            const uint count = counts[me][item];
            counts[me][item] = sum;
            sum += count;
        }
        starts[me] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me == 0)
        for (uint digit = 0, sum = 0; digit < DIGITS; digit++) {
            sum += starts[digit];
            starts[digit] = sum - starts[digit];
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    out += get_group_id(0) * ITEMS * PER_ITEM;
    for (uint i = 0; i < PER_ITEM; i++) {
        const uint digit = (mine[i] >> shift) % DIGITS;
        out[starts[digit] + counts[digit][me]++] = mine[i];
    }
}
