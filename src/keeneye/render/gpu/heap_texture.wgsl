// heap.wgsl for a software adapter, which compiles reads of a texture many times sooner.

@group(0) @binding(6) var heap: texture_2d<u32>;

fn word_at(address: u32) -> u32 {
    let quad = quad_at(address);
    let pair = select(quad.xy, quad.zw, (address & 2) != 0);
    return select(pair.x, pair.y, (address & 1) != 0);
}

fn quad_at(address: u32) -> vec4u {
    return textureLoad(heap, vec2(address / 4 % HEAP_ROW, address / 4 / HEAP_ROW), 0);
}
