// Each group swaps its number into a local word that nothing cleared, and stores what was there.
__kernel void swap_in(__global int *out)
{
    __local int owner;
    int g = get_group_id(0);
    out[g] = atomic_xchg(&owner, g + 1);
}

__kernel void read_then_write(__global int *out)
{
    __local int owner;
    int g = get_group_id(0);
    out[g] = owner;
    owner = g + 1;
}

__kernel void swap_in_fixed(__global int *out)
{
    __local int owner;
    int g = get_group_id(0);
    owner = -1;
    out[g] = atomic_xchg(&owner, g + 1);
}
