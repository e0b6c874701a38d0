// Draws rings. One item also marks a pixel that belongs to an item of another group.
__kernel void ripples(__global float *image)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    int dx = x - width / 2, dy = y - width / 2;

    image[y * width + x] = (dx * dx + dy * dy) % 40000;
    if (x == 490 && y == 600)
        image[y * width + x + 10] = -1;
}

// Each item in one patch reads its neighbour's pixel.
__kernel void patch(__global float *img)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    bool inside = x > 150 && x < 190 && y > 100 && y < 130;
    img[y * width + x] = img[y * width + x + inside] * 0.5f;
}
