kernel void scale(global const float *in, global int *out, local int *scratch, int2 by)
{
    int i = get_global_id(0);
    scratch[get_local_id(0)] = in[i] * by.x + by.y;
    out[i] = scratch[get_local_id(0)];
}
