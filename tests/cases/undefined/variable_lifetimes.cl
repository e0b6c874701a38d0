typedef struct { int values[3]; } Triple;

__kernel void after_its_block(__global int *out, int inner)
{
    int outer = 1;
    int *chosen = &outer;
    if (inner) {
        int own = 2;
        chosen = &own;
    }
    *out = *chosen;
}

void lend(int **borrower)
{
    int own = 3;
    *borrower = &own;
}

__kernel void through_a_parameter(__global int *out)
{
    int *borrowed;
    lend(&borrowed);
    *out = *borrowed;
}

__kernel void one_pointer_for_two_blocks(__global int *out)
{
    int *at;
    { int first[2] = {1, 2}; at = first; *out = at[1]; }
    { int second[2] = {3, 4}; at = second; *out += at[1]; }
}

Triple count_from(int start)
{
    Triple made;
    for (int i = 0; i < 3; i++)
        made.values[i] = start + i;
    return made;
}

int add_up(Triple of) { const int *at = of.values; return at[0] + at[1] + at[2]; }

__kernel void returned_struct(__global int *out)
{
    *out = add_up(count_from(1)) + count_from(4).values[2];
}

float2 halved(float2 value)
{
    if (value.x > 0)
        return value / 2;
}

__kernel void missing_vector(__global float2 *data)
{
    *data = halved(*data);
}
