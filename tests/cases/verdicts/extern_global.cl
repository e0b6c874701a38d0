// The bias is declared here, and defined only under -DDEFINED.
extern __global int bias;

__kernel void add_bias(__global int *data)
{
    data[get_global_id(0)] += bias;
}

#ifdef DEFINED
__global int bias = 40;
#endif
