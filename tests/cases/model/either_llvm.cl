// Clang 19 and 22 write different IR for each of these. The verdicts must not differ.

typedef union {
    char first;
    int whole[2];
} Either;

__kernel void rest_of_a_union(int i, __global int *out)
{
    Either either = {i};
    out[0] = either.whole[1];
}

__kernel void rest_of_a_union_cleared(int i, __global int *out)
{
    Either either = {i};
    __builtin_memset((char *)&either + 1, 0, 7);
    out[0] = either.whole[0] + either.whole[1];
}

typedef struct {
    char digits[3];
    int base;
} Padded;

__constant Padded padded = {{1, 2, 3}, 10};

__kernel void member_of_a_padded_constant(int i, __global int *out)
{
    out[0] = padded.digits[i];
}

__kernel void null_pointers(int i, __global int *out)
{
    __local int shared;
    __local int *near = i > 0 ? &shared : 0;
    __global int *far = 0;
    out[0] = (near != 0) + 2 * (far == 0) + 4 * (out == 0);
}

__kernel void outer(int i, __global int *out)
{
    member_of_a_padded_constant(i, out);
    out[0] += 10;
}
