#define STORE(k) out[get_global_id(0) + k] = k

kernel void many_bugs(global int *out, global int *table, global int *shared)
{
    local int tile[4], unwritten[4];
    int i = get_local_id(0);
    tile[i] = i;
    shared[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[3 - i] + tile[i] / (i - 1);
    table[i] += unwritten[i];
    STORE(10);
    STORE(20);
    if (i == 0)
        barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void tickets(global int *next, global int *out) { out[atomic_inc(next)] = get_global_id(0); }

kernel void message(global int *box, global int *out)
{
    if (get_global_id(0) == 0) {
        atomic_xchg(&box[0], 42);
        atomic_xchg(&box[1], 1);
    } else if (atomic_or(&box[1], 0)) {
        out[0] = 1 + atomic_or(&box[0], 0);
    }
}

kernel void prefix(global int *data)
{
    int i = get_global_id(0);
    data[i + 1] += data[i];
    if (data[i] > 2)
        data[0] = i;
}

kernel void clamp_fast(global const int *in, global int *out, int n)
{
    int i = get_global_id(0);
    out[i] = in[i] == 77 ? 0 : min(in[i], n);
    if (n == 13)
        out[i + 1] = 0;
}

kernel void clamp_reference(global const int *in, global int *out, int n)
{
    out[get_global_id(0)] = min(in[get_global_id(0)], n);
}
