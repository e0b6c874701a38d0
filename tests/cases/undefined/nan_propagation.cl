// The NaN of line 6 crosses local memory, a vector and a conversion. That of line 7 goes nowhere.
__kernel void far(__global const float *in, __global double2 *out)
{
    __local float shared[2];
    int i = get_local_id(0);
    shared[i] = sqrt(in[i]);
    float unused = log(in[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = convert_double2((float2)(1, shared[1 - i]) * 2);
}
