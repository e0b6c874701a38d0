// Built under `like = "intel"`, which turns Intel's extensions on with no pragma.

__kernel void read_rows(__read_only image2d_t image, int2 corner, __global uint2 *out)
{
    out[get_global_id(0)] = intel_sub_group_block_read2(image, corner);
}

__kernel void write_rows(__write_only image2d_t image, int2 corner)
{
    uint i = get_global_id(0);
    intel_sub_group_block_write2(image, corner, (uint2)(1 + i, 11 + i));
}

__kernel void corner_each(__read_only image2d_t image, __global uint *out)
{
    out[get_global_id(0)] = intel_sub_group_block_read(image, (int2)(0, get_global_id(0)));
}

__kernel void widths(__read_only image2d_t image, __global uchar *bytes, __global ushort *shorts, __global ulong *longs)
{
    int i = get_global_id(0);
    bytes[i] = intel_sub_group_block_read_uc(image, (int2)(1, 0));
    shorts[i] = intel_sub_group_block_read_us(image, (int2)(0, 0));
    longs[i] = intel_sub_group_block_read_ul(image, (int2)(0, 0)) >> 48;
}

__kernel void through_local(__global const ushort *in, __global ushort *out, int from, int wait)
{
    __local ushort tile[16] __attribute__((aligned(16)));
    int own = 8 * get_sub_group_id();
    intel_sub_group_block_write_us2(tile + own, intel_sub_group_block_read_us2(in + from + own));
    if (wait)
        barrier(CLK_LOCAL_MEM_FENCE);
    intel_sub_group_block_write_us2(out + own, intel_sub_group_block_read_us2(tile + 8 - own));
}

__kernel void narrow(__global const char *in, __global char4 *out, __global ushort *most)
{
    int i = get_global_id(0);
    out[i] = (char4)(intel_sub_group_reduce_min(in[i]), intel_sub_group_scan_inclusive_add(in[i]),
                     intel_sub_group_broadcast(in[i], 1), intel_sub_group_shuffle_xor(in[i], 3));
    most[i] = intel_sub_group_scan_exclusive_max((ushort)in[i]);
}

__attribute__((intel_reqd_sub_group_size(16)))
__kernel void in_step(__global int *data)
{
    int i = get_global_id(0);
    int other = data[15 - i];
    data[i] = other + get_sub_group_size();
}
