// The built-ins that trade accuracy for speed, each into a buffer of its own.
#define BOTH(F, name, arguments) F(native_##name, arguments) F(half_##name, arguments)
#define FUNCTIONS(F) \
    BOTH(F, cos, (x)) BOTH(F, divide, (x, y)) BOTH(F, exp, (x)) BOTH(F, exp2, (x)) BOTH(F, exp10, (x)) \
    BOTH(F, log, (size)) BOTH(F, log2, (size)) BOTH(F, log10, (size)) BOTH(F, powr, (size, y)) \
    BOTH(F, recip, (x)) BOTH(F, rsqrt, (size)) BOTH(F, sin, (x)) BOTH(F, sqrt, (size)) BOTH(F, tan, (x / 4))

#define PARAMETER(name, arguments) , __global float *of_##name
#define CALL(name, arguments) of_##name[i] = name arguments;

__kernel void sweep(__global const float *xs, __global float *lengths FUNCTIONS(PARAMETER))
{
    int i = get_global_id(0);
    float x = xs[i], y = xs[(i * 7 + 3) % get_global_size(0)], size = fabs(x);

    lengths[i] = fast_length((float2)(x, y));
    FUNCTIONS(CALL)
}
