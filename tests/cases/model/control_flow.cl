// Barriers and lock-step follow the source's nesting, whatever shape the control flow has.

// The barrier is inside the loop, though no path leads from it to the next iteration.
__kernel void barrier_then_break(__global int *out, int stagger)
{
    int l = get_local_id(0);
    for (int round = 0;; round++) {
        if (round < stagger * (l % 2))
            continue;
        barrier(CLK_LOCAL_MEM_FENCE);
        break;
    }
    out[l] = l;
}

// A jump backwards that is no loop.
__kernel void detour(__global int *out, __local int *row)
{
    int l = get_local_id(0);
    row[l] = l;
    if (l % 2)
        goto odd;
back:
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = row[l ^ 1];
    return;
odd:
    row[l] = 10 * l;
    goto back;
}

// A loop with two entries.
__kernel void irreducible(__global int *out)
{
    int l = get_local_id(0);
    int sum = 0, n = 0;
    if (l % 2)
        goto second;
first:
    sum += 1;
second:
    sum += 10;
    if (++n < 3)
        goto first;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[l] = sum;
}

__kernel void into_a_loop_by_switch(__global int *out)
{
    int l = get_local_id(0);
    int turns = 2, sum = 0;
    switch (l) {
    case 0: do { sum += 1;
    case 1:      sum += 10;
    default:     sum += 100;
            } while (--turns);
    }
    out[l] = sum;
}

// After a branch and a loop of uneven length, the lanes are together again: all read before any writes.
__kernel void reconverge(__global int *count, __global int *scratch)
{
    int l = get_local_id(0);
    if (l % 2)
        scratch[l] = 1;
    else
        for (int k = 0; k < l; k++)
            scratch[l] += k;
    *count += 1;
}

__kernel void flags_differ(__global int *out)
{
    barrier(get_local_id(0) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
}

inline int twice(int x) { return 2 * x; }
typedef struct { char tag; float3 at; } Body;
__constant int primes[] = {2, 3, 5, 7};
__constant int *__constant tables[] = {primes, primes + 2};

__kernel void assorted(__global int *out, int2 pair)
{
    union { uint word; uchar4 bytes; } both = {0x04030201};
    Body body = {1, (float3)(1, 2, 3)}, copy = body;
    int a = 1, b = 2, *either = pair.x > 0 ? &a : &b;
    *either += 10;
    for (int k = 0; k < 3; k++) {
        int old = a;
        a = b;
        b = old;
    }
    out[0] = twice(pair.y);
    out[1] = both.bytes.z;
    out[2] = copy.tag + copy.at.z;
    out[3] = tables[pair.x][1];
    out[4] = 100 * a + b;
}
