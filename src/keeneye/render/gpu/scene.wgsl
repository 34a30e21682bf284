// The scene as shaders read it. `records.py` declares each record, with a `..._at(address)` to read
// it. An address counts 32-bit words from the start of the heap, and 0 stands for nothing.

const PI = 3.14159265;
const LANE_BITS = vec4u(1, 2, 4, 8);

// What one invocation looks at. Points are relative to `base`, the eye, which keeps them small.
var<private> scene: Scene;
var<private> base: Place;

fn int_at(address: u32) -> i32 { return bitcast<i32>(word_at(address)); }
fn float_at(address: u32) -> f32 { return bitcast<f32>(word_at(address)); }
fn vec2_at(address: u32) -> vec2f { return vec2(float_at(address), float_at(address + 1)); }
fn vec3_at(address: u32) -> vec3f { return vec3(vec2_at(address), float_at(address + 2)); }
fn vec4_at(address: u32) -> vec4f { return bitcast<vec4f>(quad_at(address)); }  // on a whole quad

fn taxicab(a: vec3f) -> f32 { return abs(a.x) + abs(a.y) + abs(a.z); }
fn mean_of(color: vec3f) -> f32 { return (color.x + color.y + color.z) / 3; }
fn least(a: vec3f) -> f32 { return min(min(a.x, a.y), a.z); }
fn greatest(a: vec3f) -> f32 { return max(max(a.x, a.y), a.z); }
fn squared(a: f32) -> f32 { return a * a; }
fn bits_of(lanes: vec4<bool>) -> u32 { return dot(vec4u(lanes), LANE_BITS); }
fn lanes_of(bits: u32) -> vec4<bool> { return (vec4(bits) & LANE_BITS) != vec4(0); }

// `a` at length 1; a zero vector stays zero.
fn unit(a: vec3f) -> vec3f {
    let small = a / max(taxicab(a), 1e-37);
    return small / sqrt(max(dot(small, small), 1e-37));
}

// The built-in `atan2` is undefined on the y axis.
fn angle_of(y: f32, x: f32) -> f32 { return atan2(y, select(x, 1e-18, abs(x) < 1e-18)); }

fn from_base(place: Place) -> vec3f {
    return vec3f(place.whole - base.whole) + (place.part - base.part);
}

// A pixel's place on the screen, from the middle, right and down.
fn screen_place(camera: Camera, pixel: vec2u) -> vec2f {
    return vec2f(pixel) + vec2(camera.left, camera.top);
}

// Where a ray from the base enters and leaves a box.
fn span_in_box(low: vec3f, high: vec3f, direction: vec3f) -> vec2f {
    let slope = 1 / select(vec3(1e-12), direction, abs(direction) > vec3(1e-12));
    return vec2(greatest(min(low * slope, high * slope)), least(max(low * slope, high * slope)));
}

// ---- Instances

fn address_of_row(tlas: Tlas, row: u32) -> u32 { return tlas.instances + row * INSTANCE_SIZE; }

// The address of the instance with this id.
fn find_instance(tlas: Tlas, id: i32) -> u32 {
    var low = 0u;
    var high = u32(tlas.count) - 1;
    // This is right until an entity is removed.
    let guess = address_of_row(tlas, min(u32(id - instance_at(tlas.instances).id), high));
    if instance_at(guess).id == id { return guess; }
    while low < high {
        let middle = (low + high) / 2;
        if instance_at(address_of_row(tlas, middle)).id < id {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return address_of_row(tlas, low);
}

// Whether an instance of the scene's TLAS is there. The target is apart from it, at `stand_in`.
fn is_present(instance: Instance) -> bool {
    let row = u32(instance.row);
    let absent = scene.absent != 0
        && extractBits(word_at(scene.absent + row / 32), row % 32, 1) != 0;
    return instance.layers != 0 && instance.id != scene.target_id && !absent;
}

fn is_mirrored(instance: Instance) -> bool {
    return sign(instance.scale.x) * sign(instance.scale.y) * sign(instance.scale.z) < 0;
}

fn rotate(instance: Instance, a: vec3f) -> vec3f { return a * instance.axes; }
fn unrotate(instance: Instance, a: vec3f) -> vec3f { return instance.axes * a; }

// A vertex v lies at (v - point) x scale + shift from the base, in its instance's axes. So
// precision does not depend on where the origin of the mesh is, or that of the world.
struct Anchor { point: vec3f, shift: vec3f }

fn anchor_of(instance: Instance) -> Anchor {
    let whole = unrotate(instance, vec3f(base.whole - instance.position.whole));
    let part = unrotate(instance, base.part - instance.position.part);
    let is_flat = abs(instance.scale) < vec3(1e-20);
    let point = select(whole / select(instance.scale, vec3(1.0), is_flat), vec3(0.0), is_flat);
    return Anchor(point, -select(part, part + whole, is_flat));
}

// ---- Textures: spatial/mipmap.py

fn wrapped(coordinate: f32, wrap: i32) -> f32 {
    let mirrored = 1 - abs(coordinate - 2 * floor(coordinate / 2) - 1);
    return saturate(
        select(select(coordinate, mirrored, wrap == MIRROR), fract(coordinate), wrap == REPEAT)
    );
}

// The log2 of how many texels lie across a patch, in steps of 2^-23. A float's bits, less those of
// 1, are just that at powers of two, and linear between them.
fn level_for(mipmap: Mipmap, blur: vec2f) -> u32 {
    let across = max(max(blur.x * f32(mipmap.width), blur.y * f32(mipmap.height)), 1);
    return min(bitcast<u32>(across) - 0x3F800000, u32(mipmap.coarsest) << 23);
}

// The four texels round a point in one level.
struct Quad { texels: mat4x4f, weights: vec4f }

fn quad_in(mipmap: Mipmap, uv: vec2f, level: u32, is_smooth: bool) -> Quad {
    let size = max(vec2(mipmap.width, mipmap.height) >> vec2(level), vec2(1));
    let place = vec2(wrapped(uv.x, mipmap.wrap_u), wrapped(uv.y, mipmap.wrap_v)) * vec2f(size)
        - 0.5;
    let before = floor(place);  // from -1, which is the border
    let share = select(floor(place - before + 0.5), place - before, is_smooth);
    let start = int_at(mipmap.starts + level) + i32(before.x) + i32(before.y) * (size.x + 2);
    let upper = mipmap.texels + u32(start);
    let lower = upper + u32(size.x) + 2;
    let texels = mat4x4(texel_at(upper), texel_at(upper + 1), texel_at(lower), texel_at(lower + 1));
    let across = vec2(1 - share.x, share.x);
    return Quad(texels, vec4(across * (1 - share.y), across * share.y));
}

fn texel_at(address: u32) -> vec4f { return unpack4x8unorm(word_at(address)); }

// The stored values at `uv`, averaged over a patch `blur` in size.
fn sample_texture(address: u32, uv: vec2f, blur: vec2f) -> vec4f {
    let mipmap = mipmap_at(address);
    let level = level_for(mipmap, blur);
    let share = f32(level & 0x7FFFFF) / 0x800000;
    var texel = vec4(0.0);
    for (var coarser = 0u; coarser <= u32(share > 0); coarser++) {
        let quad = quad_in(
            mipmap, uv, (level >> 23) + coarser, mipmap.is_smooth != 0 || coarser > 0
        );
        // Steps from the first texel leave an even patch exact, as a cut-out's threshold needs.
        let first = quad.texels[0];
        let own = first + (quad.texels - mat4x4(first, first, first, first)) * quad.weights;
        texel += (own - texel) * select(1, share, coarser > 0);
    }
    return texel;
}

// ---- Faces: spatial/material_table.py

struct Barycentric { corners: vec3u, weights: vec3f }

fn barycentric(table: MaterialTable, face: u32, second: f32, third: f32) -> Barycentric {
    let at = table.faces + 3 * face;
    return Barycentric(
        vec3(word_at(at), word_at(at + 1), word_at(at + 2)), vec3(1 - second - third, second, third)
    );
}

fn material_of(table: MaterialTable, face: u32) -> Material {
    return material_at(table.materials + word_at(table.face_materials + face) * MATERIAL_SIZE);
}

// The first three columns of per-vertex data at the corners of a face.
fn corners_of(data: u32, columns: u32, bary: Barycentric) -> mat3x3f {
    let at = data + bary.corners * columns;
    return mat3x3(vec3_at(at.x), vec3_at(at.y), vec3_at(at.z));
}

// Steps from the first corner leave a constant exact, however large it is.
fn blend(corners: mat3x3f, bary: Barycentric) -> vec3f {
    let steps = mat2x3(corners[1] - corners[0], corners[2] - corners[0]);
    return corners[0] + steps * bary.weights.yz;
}

fn interpolate(data: u32, columns: u32, bary: Barycentric) -> vec3f {
    return blend(corners_of(data, columns, bary), bary);
}

// `texel_alpha` is that of the material's texture at the point, or 1.
fn alpha_of(table: MaterialTable, material: Material, bary: Barycentric, texel_alpha: f32) -> f32 {
    if material.mode == OPAQUE { return 1; }
    var alpha = material.opacity * texel_alpha;
    if material.has_colors != 0 { alpha *= interpolate(table.colors + 3, 4, bary).x; }
    return select(alpha, f32(alpha >= material.cutoff), material.mode == MASK);
}

// Whether a cut-out face is solid at a point. Cut-outs are never blurred.
fn blocks_sight(table: MaterialTable, face: u32, second: f32, third: f32) -> bool {
    let bary = barycentric(table, face, second, third);
    let material = material_of(table, face);
    var alpha = 1.0;
    var transmission = material.transmission;
    for (var slot = 0; slot < i32(launch.two); slot++) {
        let address = select(material.texture, material.transmission_texture, slot == 1);
        if address == 0 { continue; }
        let uv = interpolate(select(table.uvs, table.transmission_uvs, slot == 1), 2, bary).xy;
        let texel = sample_texture(address, uv, vec2(0.0));
        if slot == 0 { alpha = texel.a; } else { transmission *= texel.r; }
    }
    return alpha_of(table, material, bary, alpha) * (1 - transmission) >= SOLID;
}
