// The weights are declared here, and defined only under -DDEFINED.
extern __constant int weights[4];
extern __constant int never_used;

__kernel void weigh(__global int *data)
{
    int i = get_global_id(0);
    data[i] *= weights[i];
}

#ifdef DEFINED
__constant int weights[4] = {1, 3, 3, 1};
#endif
