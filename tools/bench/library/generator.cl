// A counter-based generator: rounds of adding, rotating and exclusive or, on state that lives in a struct
// which helpers take by pointer and index in loops.
typedef struct { uint word[4]; } Block;

__constant uint TURNS[8] = {5, 19, 11, 23, 7, 13, 27, 17};

void stir(Block *block, const Block *key, int round)
{
    for (int i = 0; i < 4; i++) {
        block->word[i] += block->word[(i + 1) % 4];
        block->word[(i + 3) % 4] = rotate(block->word[(i + 3) % 4], TURNS[(round + i) % 8]) ^ block->word[i];
    }
    block->word[round % 4] += key->word[(round + 1) % 4] + round;
}

__kernel void generator(__global float *out, uint seed)
{
    Block key = {{seed, ~seed, seed * 3, 1}}, block = {{get_global_id(0), 0, 0, 0}};

    for (int round = 0; round < 10; round++)
        stir(&block, &key, round);
    for (int i = 0; i < 4; i++)
        out[4 * get_global_id(0) + i] = (block.word[i] >> 8) * 0x1p-24f;
}
