// What a kernel tells its compiler to take for granted.

__kernel void within_the_length(__global int *out, int n)
{
    int i = get_global_id(0);
    __builtin_assume(i < n);
    out[i] = i;
}

int weight(int mode)
{
    switch (mode) {
    case 0: return 10;
    case 1: return 20;
    default: __builtin_unreachable();
    }
}

__kernel void by_mode(__global int *out, int modes)
{
    int i = get_global_id(0);
    out[i] = weight(i % modes);
}

#pragma clang diagnostic ignored "-Winvalid-noreturn"
__attribute__((noreturn)) void give_up(__global int *out)
{
    *out = -1;
}

__kernel void giving_up(__global int *out, int n)
{
    if (n < 0)
        give_up(out);
    *out = n;
}

__kernel void in_a_loop(__global int *out, int n)
{
    for (int step = 0; step < 4; step++) {
        if (step >= n)
            __builtin_unreachable();
        out[get_global_id(0)] += 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

void never(int fact)
{
    __builtin_assume(fact);
}

__kernel void known_to_be_false(__global int *out)
{
    never(0);
    out[get_global_id(0)] = 1;
}
