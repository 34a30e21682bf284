// The heap, by words and by quads.

@group(0) @binding(0) var<storage, read> words: array<u32>;
@group(0) @binding(1) var<storage, read> quads: array<vec4u>;

fn word_at(address: u32) -> u32 { return words[address]; }
fn quad_at(address: u32) -> vec4u { return quads[address / 4]; }  // from a multiple of four
