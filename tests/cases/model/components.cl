// A store to lanes of a vector reads none of it, however the lanes are named.
__kernel void by_lanes(__global int4 *four, __global int3 *three, __global int2 *two, __global int8 *eight)
{
    int i = get_global_id(0);
    four[i].s3210 = (int4)(1, 2, 3, 4);
    three[i].zxy = (int3)(5, 6, 7);
    two[i].yx = (int2)(8, 9);
    eight[i].hi.wzyx = (int4)(1, 2, 3, 4);
    eight[i].lo.even = (int2)(5, 6);
    eight[i].lo.odd = (int2)(7, 8);
}

__kernel void halves_of_three(__global int3 *three)
{
    three[get_global_id(0)].hi = (int2)(1, 2);
    three[get_global_id(0)].lo = (int2)(3, 4);
}

__kernel void add_to_lanes(__global int2 *two)
{
    two[get_global_id(0)].yx += (int2)(8, 9);
}

// Bytes 4 to 7 are padding in one and a member in the other.
typedef struct { int id; long stamp; } Header;
typedef struct { int first; int count; long total; } Span;
#define STORE_BOTH(i) headers[i] = header; spans[i] = span

__kernel void two_structs_in_a_macro(__global Header *headers, __global Span *spans)
{
    Header header;
    header.id = header.stamp = 1;
    Span span;
    span.first = span.total = 2;
#ifdef COUNTED
    span.count = 3;
#endif
    STORE_BOTH(get_global_id(0));
}

// The fourth lane is padding in one, and data in the other.
typedef struct { float3 at; } Point;
typedef struct { float4 rgba; } Pixel;

__kernel void two_vectors_on_a_line(__global Point *points, __global Pixel *pixels)
{
    __local Point point;
    __local Pixel pixel;
    point.at = 1;
    pixel.rgba.xyz = 2;
#ifdef OPAQUE
    pixel.rgba.w = 3;
#endif
    *points = point; *pixels = pixel;
}

// A part is as aligned as its place in the whole implies.
__kernel void parts_off_their_place(__global char *bytes, __global float *out, int start)
{
    __global float4 *vector = (__global float4 *)(bytes + start);
    __global Header *header = (__global Header *)(bytes + start);
    out[0] = vector->x;
    vector->z = 1;
    out[1] = vector->xz.y;
    out[2] = header->id;
    out[3] = vector->y;
}
