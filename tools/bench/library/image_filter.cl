// An edge-preserving 5 x 5 blur of an image, with clamped edges.
__constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void image_filter(__global float4 *out, __read_only image2d_t in)
{
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    const float4 centre = read_imagef(in, NEAREST, at);
    float4 sum = 0;
    float weights = 0;

    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++) {
            const float4 pixel = read_imagef(in, NEAREST, at + (int2)(x, y));
            const float weight = 1 / (1 + 20 * dot(pixel - centre, pixel - centre));
            sum += weight * pixel;
            weights += weight;
        }
    out[at.y * get_image_width(in) + at.x] = sum / weights;
}
