// A segmented sum, as a scan of structs within each group. Each item takes PER_ITEM elements into a private
// array, and the items' totals are scanned in local memory.
#define ITEMS 128
#define PER_ITEM 8

typedef struct { uint starts, sum; } Run;

Run join(Run left, Run right)
{
    Run both = {left.starts | right.starts, right.starts ? right.sum : left.sum + right.sum};
    return both;
}

__kernel void struct_scan(__global Run *out, __global const uint *in)
{
    __local Run totals[ITEMS];
    const size_t me = get_local_id(0), first = get_global_id(0) * PER_ITEM;
    Run own[PER_ITEM], total = {0, 0};

    for (int i = 0; i < PER_ITEM; i++) {
        Run next = {in[first + i] % 50 == 0, in[first + i]};
        own[i] = total = join(total, next);
    }
    totals[me] = total;
    for (size_t reach = 1; reach < ITEMS; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me >= reach)
            total = join(totals[me - reach], total);
        barrier(CLK_LOCAL_MEM_FENCE);
        totals[me] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < PER_ITEM; i++)
        out[first + i] = me == 0 ? own[i] : join(totals[me - 1], own[i]);
}
