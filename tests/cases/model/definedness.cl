// What counts as a use of a value that nothing wrote.

__kernel void on_one_path(__global int *out, int set)
{
    int x;
    if (set)
        x = 7;
    int y = x;
    *out = y;
}

// Each iteration has a new variable.
__kernel void declared_in_a_loop(__global int *out, int at)
{
    for (int k = 0; k < 2; k++) {
        int row[2];
        if (k == 0)
            row[at] = 5;
        out[k] = row[at];
    }
}

__kernel void by_the_byte(__global int *out, uint mask)
{
    union { uint word; uchar bytes[4]; } value;
    value.bytes[0] = 9;
    *out = value.word & mask;
}

int sometimes(int x)
{
    if (x > 0)
        return x;
}

__kernel void without_a_return(__global int *out, int x) { *out = sometimes(x); }

// An unwritten index is reported as that, and not also as out of bounds.
__kernel void as_an_index(__global int *out)
{
    __local int index;
    out[index + 100] = 1;
}

typedef struct { char tag; int values[100]; short last; } Large;

__kernel void large_struct(__global int *out, int whole)
{
    Large large;
    large.tag = 1;
    for (int k = 0; k < 100; k++)
        large.values[k] = k;
    if (whole)
        large.last = 2;
    *(__global Large *)out = large;
}

__kernel void beyond_a_private_array(__global int *out)
{
    int pair[2] = {1, 2};
    int *p = pair;
    *out = p[2];
}

// Neighbours write different lanes of one vector.
__kernel void lanes_apart(__global float4 *v)
{
    if (get_global_id(0) == 0)
        v[0].xz = (float2)(1, 3);
    else
        v[0].yw = v[1].xy;
}

__kernel void wild(__global int *a, __global int *b, long index) { a[index] = 1; }

__kernel void arithmetic(__global int *out, int most, float large)
{
    out[0] = most + 1;
    out[1] = (-most - 1) / -(most > 0);
    out[2] = (int)large;
}
