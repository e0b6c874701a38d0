typedef struct { int bins[4]; int seen; } Tally;
typedef struct { int count; int items[1]; } List;
typedef struct { float4 corners[2]; float mass; float place[3]; } Body;
typedef struct { int cells[2][3]; int last; } Grid;

__kernel void first_member_in_local_memory(__global int *out, int i)
{
    __local Tally tally;
    tally.seen = 0;
    tally.bins[i] = 1;
    *out = tally.seen;
}

__kernel void member_by_atomic(__global Tally *tally, int i)
{
    atomic_inc(&tally->bins[i]);
}

__kernel void lane_of_a_member(__global Body *bodies, int i)
{
    bodies[get_global_id(0)].corners[i].x = 1;
}

__kernel void last_member_of_an_element(__global Body *bodies, int i)
{
    bodies[get_global_id(0)].place[i] = 1;
}

__kernel void open_array(__global List *list, int i)
{
    list->items[i] = 7;
}

__kernel void rows_of_a_member(__global Grid *grid, int y, int x)
{
    grid->cells[y][x] = 1;
}

__kernel void rows_by_pointer(__global int *out, int i)
{
    __global int (*rows)[4] = (__global int (*)[4])out;
    rows[get_global_id(0)][i] = 1;
}

__kernel void end_of_a_member(__global Tally *tally, int i)
{
    for (__global int *bin = tally->bins; bin != &tally->bins[i]; bin++)
        *bin = 1;
}

__kernel void member_of_a_union(__global int *out, int i)
{
    union { int few[2]; int many[8]; } both = {.many = {0, 1, 2, 3, 4, 5, 6, 7}};
    *out = both.few[i];
}
