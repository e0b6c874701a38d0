// Reverses each work-group's share of the data. The barrier between the two steps has been forgotten.
__kernel void reverse(__global int *data, __local int *tile)
{
    int i = get_local_id(0);
    tile[i] = data[get_global_id(0)];
    data[get_global_id(0)] = tile[get_local_size(0) - 1 - i];
}
