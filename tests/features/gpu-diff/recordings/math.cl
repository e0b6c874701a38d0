// Each math built-in into a buffer of its own. Build with -DT=float or -DT=double.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// `unit` is x / 8, which is exact; `size` is |x|; `n` is a small integer.
#define FUNCTIONS(F) \
    F(acos, (unit)) F(acosh, (size)) F(acospi, (unit)) F(asin, (unit)) F(asinh, (x)) F(asinpi, (unit)) \
    F(atan, (x)) F(atan2, (x, y)) F(atanh, (unit)) F(atanpi, (x)) F(atan2pi, (x, y)) F(cbrt, (x)) \
    F(ceil, (x)) F(copysign, (x, y)) F(cos, (x)) F(cosh, (x)) F(cospi, (x)) F(degrees, (x)) F(erf, (x)) \
    F(erfc, (x)) F(exp, (x)) F(exp2, (x)) F(exp10, (x)) F(expm1, (x)) F(fabs, (x)) F(fdim, (x, y)) \
    F(floor, (x)) F(fma, (x, y, unit)) F(fmax, (x, y)) F(fmin, (x, y)) F(fmod, (x, y)) F(fract, (x, &spare)) \
    F(frexp, (x, &whole)) F(hypot, (x, y)) F(ldexp, (x, n)) F(lgamma, (size)) F(log, (size)) F(log2, (size)) \
    F(log10, (size)) F(log1p, (unit)) F(logb, (x)) F(maxmag, (x, y)) F(minmag, (x, y)) F(modf, (x, &spare)) \
    F(nextafter, (x, y)) F(pow, (size, y)) F(pown, (x, n)) F(powr, (size, y)) F(radians, (x)) \
    F(remainder, (x, y)) F(remquo, (x, y, &whole)) F(rint, (x)) F(rootn, (x, n)) F(round, (x)) \
    F(rsqrt, (size)) F(sign, (x)) F(sin, (x)) F(sincos, (x, &spare)) F(sinh, (x)) F(sinpi, (x)) \
    F(sqrt, (size)) F(tan, (x)) F(tanh, (x)) F(tanpi, (x)) F(tgamma, (x)) F(trunc, (x))

#define PARAMETER(name, arguments) , __global T *of_##name
#define CALL(name, arguments) of_##name[i] = name arguments;

__kernel void sweep(__global const T *xs, __global T *quotient FUNCTIONS(PARAMETER))
{
    int i = get_global_id(0), n = i % 11 - 5, whole;
    T x = xs[i], y = xs[(i * 7 + 3) % get_global_size(0)];
    T unit = x * 0.125f, size = fabs(x), spare;

    quotient[i] = x / y;
    FUNCTIONS(CALL)
}
