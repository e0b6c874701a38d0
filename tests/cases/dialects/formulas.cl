// Each built-in beside its definition, written out bit by bit, on every triple of edge values.
// wrong[n] counts the misses of the n-th comparison, and *compared all comparisons.
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable

__constant uint edges[12] = {0, 1, 7, 31, 32, 0x80, 0xFF00FF, 0x7FFFFFFF, 0x80000000, 0x80FF7F01, 0x9ABCDEF0, 0xFFFFFFFF};

#define OPERANDS uint a = edges[get_global_id(0) % 12], b = edges[get_global_id(0) / 12 % 12], c = edges[get_global_id(0) / 144]
#define SAME(n, got, wanted) (atomic_inc(compared), atomic_add(&wrong[n], (got) != (wanted)))

ulong field(ulong word, uint offset, uint count, bool extends)
{
    ulong result = 0;
    for (uint bit = 0; bit < 64 && count > 0; bit++)
        if (bit < count || extends)
            result |= (word >> (offset + min(bit, count - 1)) & 1) << bit;
    return result;
}

ulong inserted(ulong base, ulong value, uint offset, uint count)
{
    for (uint bit = 0; bit < count; bit++)
        base = (base & ~(1UL << (offset + bit))) | (value >> bit & 1) << (offset + bit);
    return base;
}

ulong reversed(ulong word, uint width)
{
    ulong result = 0;
    for (uint bit = 0; bit < width; bit++)
        result |= (word >> bit & 1) << (width - 1 - bit);
    return result;
}

#define BIT_OPS(T, U, WIDTH) { \
    T word = (T)upsample(a, c); \
    uint offset = b % (WIDTH + 1), count = c % (WIDTH - offset + 1); \
    SAME(0, bitfield_insert(word, (T)~b, offset, count), (T)inserted(word, (T)~b, offset, count)); \
    SAME(1, bitfield_extract_signed(word, offset, count), (T)field(word, offset, count, true)); \
    SAME(2, bitfield_extract_unsigned((T##2)(0, word), offset, count).y, (U)field(word, offset, count, false)); \
    SAME(3, bit_reverse(word), (T)reversed(word, WIDTH)); }

__kernel void bit_ops(__global int *wrong, __global int *compared)
{
    OPERANDS;
    BIT_OPS(char, uchar, 8) BIT_OPS(short, ushort, 16) BIT_OPS(int, uint, 32) BIT_OPS(long, ulong, 64)
}

long products(long4 x, long4 y) { return x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w; }

#define DOTS(A, B, R, SIGNS) { \
    long exact = products(convert_long4(as_##A(a)), convert_long4(as_##B(b))); \
    SAME(0, dot(as_##A(a), as_##B(b)), exact); \
    SAME(1, dot_4x8packed_##SIGNS##_##R(a, b), exact); \
    SAME(2, dot_acc_sat(as_##A(a), as_##B(b), as_##R(c)), convert_##R##_sat(exact + as_##R(c))); \
    SAME(3, dot_acc_sat_4x8packed_##SIGNS##_##R(a, b, as_##R(c)), convert_##R##_sat(exact + as_##R(c))); }

__kernel void dots(__global int *wrong, __global int *compared)
{
    OPERANDS;
    DOTS(uchar4, uchar4, uint, uu) DOTS(char4, char4, int, ss) DOTS(uchar4, char4, int, us) DOTS(char4, uchar4, int, su)
}

uint apart(uint a, uint b, bool masked)
{
    uchar4 each = masked ? select(abs_diff(as_uchar4(a), as_uchar4(b)), (uchar4)0, as_uchar4(b) == (uchar4)0)
                         : abs_diff(as_uchar4(a), as_uchar4(b));
    return each.x + each.y + each.z + each.w;
}

ulong sliding(ulong bytes, uint b, ulong sums, bool masked)
{
    return as_ulong(as_ushort4(sums) + (ushort4)(apart(bytes, b, masked), apart(bytes >> 8, b, masked),
                                                 apart(bytes >> 16, b, masked), apart(bytes >> 24, b, masked)));
}

__kernel void media(__global int *wrong, __global int *compared)
{
    OPERANDS;
    uchar4 x = as_uchar4(a), y = as_uchar4(b);
    ushort2 halves = abs_diff(as_ushort2(a), as_ushort2(b));
    uint width = min(c & 31, 32 - (b & 31));
    int i = as_int(a), j = as_int(b), k = as_int(c);
    SAME(0, amd_pack(convert_float4(x) + 256.5f), a);
    SAME(0, all((float4)(amd_unpack0(a), amd_unpack1(a), amd_unpack2(a), amd_unpack3((uint2)a).y) == convert_float4(x)), 1);
    SAME(0, amd_bitalign(a, b, c), (uint)field(upsample(a, b), c & 31, 32, false));
    SAME(0, amd_bytealign((uint4)a, (uint4)b, (uint4)c).w, (uint)field(upsample(a, b), (c & 3) * 8, 32, false));
    SAME(0, amd_lerp(a, b, c), as_uint(select(hadd(x, y), rhadd(x, y), as_uchar4(c) << (uchar4)7)));
    SAME(1, amd_sad(a, b, c), c + apart(a, b, false));
    SAME(1, amd_sadhi(a, b, c), c + (apart(a, b, false) << 16));
    SAME(1, amd_sad4((uint4)(a, b, c, 0), (uint4)(b, c, a, a), c),
         c + apart(a, b, false) + apart(b, c, false) + apart(c, a, false) + apart(0, a, false));
    SAME(1, amd_msad(a, b, c), c + apart(a, b, true));
    SAME(1, amd_sadw(a, b, c), c + halves.x + halves.y);
    SAME(1, amd_sadd(a, b, c), c + abs_diff(a, b));
    SAME(1, amd_qsad(upsample(c, a), b, upsample(a, c)), sliding(upsample(c, a), b, upsample(a, c), false));
    SAME(1, amd_mqsad(upsample(c, a), b, upsample(a, c)), sliding(upsample(c, a), b, upsample(a, c), true));
    SAME(2, amd_bfm(a, b), (uint)inserted(0, ~0UL, b & 31, a & 31));
    SAME(2, amd_bfe(a, b, c), (uint)field(a, b & 31, width, false));
    SAME(2, amd_bfe(i, b, c), (int)field(a, b & 31, width, true));
    SAME(3, amd_min3(i, j, k), min(min(i, j), k));
    SAME(3, amd_max3(a, b, c), max(max(a, b), c));
    SAME(3, amd_median3(i, j, k), clamp(k, min(i, j), max(i, j)));
    SAME(3, amd_median3((float)i, (float)j, (float)k), (float)clamp(k, min(i, j), max(i, j)));
}
