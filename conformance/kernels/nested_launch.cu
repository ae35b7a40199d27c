// A kernel that launches another. It has an image of its own, which links the device runtime.
__global__ void add_in_child(unsigned* dst, const unsigned* src, unsigned value) {
  *dst = *src + value;
}

extern "C" __global__ void add_in_nested_launch(unsigned* dst, const unsigned* src,
                                                unsigned value) {
  add_in_child<<<1, 1>>>(dst, src, value);
}
