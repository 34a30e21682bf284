// Makes bytes of words before they are read back, since the bus is slower than anything else.

@group(0) @binding(4) var<storage, read_write> source: array<u32>;
@group(0) @binding(5) var<storage, read_write> packed: array<u32>;

// `launch.first_pixel` is the first word to take, and `launch.plane_size` the number to make.
fn four_words(index: u32) -> vec4u {
    let last = vec4(arrayLength(&source) - 1);
    let at = min(launch.first_pixel + 4 * index + vec4u(0, 1, 2, 3), last);
    return vec4(source[at.x], source[at.y], source[at.z], source[at.w]);
}

@compute @workgroup_size(PACKERS)
fn pack_ids(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= launch.plane_size { return; }
    packed[id.x] = dot(four_words(id.x) & vec4(0xFF), vec4u(1, 1 << 8, 1 << 16, 1 << 24));
}

@compute @workgroup_size(PACKERS)
fn pack_colors(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= launch.plane_size { return; }
    packed[id.x] = pack4x8unorm(bitcast<vec4f>(four_words(id.x)));
}
