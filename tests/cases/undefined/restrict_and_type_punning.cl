__kernel void copy(__global const int *restrict from, __global int *to, int distance)
{
    int i = get_global_id(0);
    to[i + distance] = from[i] + 1;
}

void add_to(int *restrict sum, const int *restrict more)
{
    *sum += *more;
}

__kernel void in_a_helper(__global int *out, int other)
{
    int values[2] = {1, 2};
    for (int round = 0; round < 2; round++)
        add_to(values + round, values + (round + other) % 2);
    *out = values[1];
}

__kernel void bits_of_a_float(__global int *out, float value)
{
    *out = *(int *)&value;
}

__kernel void other_sign(__global uint *out, int value)
{
    *out = *(uint *)&value;
}

__kernel void float_by_compare_and_swap(__global float *out, float value)
{
    __local float total;
    total = 1;
    float old, sum;
    do {
        *(uint *)&old = *(volatile __local uint *)&total;
        sum = old + value;
    } while (atomic_cmpxchg((volatile __local uint *)&total, *(uint *)&old, *(uint *)&sum) != *(uint *)&old);
    *out = total;
}
