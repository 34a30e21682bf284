// Rasterises a perspective view, a tile to a workgroup. It mirrors render/raster, which derives the
// triangle set-up and the rule for ties.
//
// The workgroup walks the hierarchies together, near boxes first. In each step, every eight threads
// take a node or a leaf from a shared stack, and each tests one box or sets up one triangle. Then
// each thread fills its own four pixels from those triangles, so depth needs no atomics.

const THREADS = u32(RASTER_COLUMNS * RASTER_ROWS / 4);
// A region is the 16 by 8 pixels of 32 threads, which most devices run in lockstep. It is the unit
// of culling, and a tile is two regions wide.
const REGIONS = THREADS / 32;
// Beyond this size the stack is taken one entry at a time, which adds at most seven for each level.
const ROOMY = 2 * THREADS;
const STACK = ROOMY + 14 * DEEPEST_BVH;
const NONE = 0xFFFFFFFFu;
const IS_LEAF = 1u;  // added to the address of a leaf, which is a multiple of four

// `item` is the address of a node or leaf. `instance` is its instance's, or 0 in the TLAS. `key` is
// the bits of its greatest inverse depth, with a bit for each region in the low byte.
struct Entry { item: u32, instance: u32, key: u32 }

var<workgroup> entries: array<Entry, STACK>;
var<workgroup> arriving: atomic<u32>;
var<workgroup> arriving_keys: array<u32, THREADS>;
var<workgroup> stack_size: u32;

// A triangle's three edges and its inverse depth are `along_x` x + `along_y` y + `at_middle`, at
// the screen coordinates (x, y).
struct Triangle {
    along_x: vec4f,
    along_y: vec4f,
    at_middle: vec4f,
    columns: u32,  // a bit for each of the tile's that it may cover
    rows: u32,
    nearest: f32,  // its greatest inverse depth
    triangle_id: i32,
    id: i32,
    cutout_table: u32,  // the address of its materials if it is a cut-out, or 0
    face: u32,
}

var<workgroup> triangles: array<Triangle, THREADS>;  // each thread's, of this step
var<workgroup> binned: array<atomic<u32>, REGIONS * REGIONS>;  // by region, a bit for each of those
// The bits of each region's least inverse depth, and of what it is becoming in this step.
var<workgroup> farthest: array<u32, REGIONS>;
var<workgroup> next_farthest: array<atomic<u32>, REGIONS>;

struct Tile {
    camera: Camera,
    first: vec2f,  // the screen coordinates of its first pixel
    last: vec2f,  // its last column and row
    slack: f32,  // pixels by which triangles are widened
    layer: i32,
}

var<private> tile: Tile;

// ---- Projection: render/raster/projection.py

// A point v goes to `matrix` (v - `anchor`) + `offset`. That is (X, Y, W), where W is its depth and
// (X, Y) / W its screen coordinates.
struct Projection { anchor: vec3f, matrix: mat3x3f, offset: vec3f }

fn to_screen() -> mat3x3f {
    let camera = tile.camera;
    return transpose(
        mat3x3(camera.right * camera.focal, camera.down * camera.focal, camera.forward)
    );
}

fn projection_of(instance: Instance) -> Projection {
    let anchor = anchor_of(instance);
    let turned = to_screen() * transpose(instance.axes);
    let scale = instance.scale;
    let matrix = mat3x3(turned[0] * scale.x, turned[1] * scale.y, turned[2] * scale.z);
    return Projection(anchor.point, matrix, turned * anchor.shift);
}

fn project(projection: Projection, point: vec3f) -> vec3f {
    return projection.matrix * (point - projection.anchor) + projection.offset;
}

// Sheared so that the middle of the tile is at 0. Bounds are then tight where it matters.
fn from_middle(point: vec3f) -> vec3f {
    return vec3(point.xy - (tile.first + tile.last / 2) * point.z, point.z);
}

// The pixels of the tile that something may cover, both ends included, and its greatest inverse
// depth.
struct Cover { low: vec2f, high: vec2f, nearest: f32 }

// `low` and `high` are in pixels from the tile's first.
fn cover_within(low: vec2f, high: vec2f, margin: f32, depth: f32) -> Cover {
    return Cover(
        max(ceil(low - margin), vec2(0.0)), min(floor(high + margin), tile.last), 1 / depth
    );
}

// Of what lies between two `from_middle` corners, and may reach behind the eye.
fn cover_of_box(low: vec3f, high: vec3f) -> Cover {
    let aside = max(low.xy, -high.xy) / (tile.last / 2 + 1);
    let near = max(max(low.z, NEAR), max(aside.x, aside.y));
    if high.z < near { return Cover(vec2(1.0), vec2(0.0), 0); }
    let slopes = vec2(1 / near, 1 / high.z);
    return cover_within(
        low.xy * select(slopes.xx, slopes.yy, low.xy > vec2(0.0)) + tile.last / 2,
        high.xy * select(slopes.xx, slopes.yy, high.xy < vec2(0.0)) + tile.last / 2,
        32 * tile.slack, near,
    );
}

fn bits_between(low: u32, high: u32) -> u32 { return (2u << high) - (1u << low); }

// Those of `regions` in which something at this inverse depth is not hidden.
fn unhidden(regions: u32, bits: u32) -> u32 {
    var open = 0u;
    for (var region = 0u; region < REGIONS; region++) {
        open |= u32(bits >= farthest[region]) << region;
    }
    return regions & open;
}

fn regions_of(cover: Cover) -> u32 {
    if !all(cover.low <= cover.high) { return 0; }
    let low = vec2u(cover.low) / vec2(16, 8);
    let high = vec2u(cover.high) / vec2(16, 8);
    return bits_between(2 * low.y, 2 * high.y + 1) & (bits_between(low.x, high.x) * 0x55);
}

// ---- Boxes and triangles: render/raster/traversal.py and triangles.py

// Puts `triangle` in the bins of the regions where it may show.
fn bin(thread: u32, given: Triangle, cover: Cover, regions: u32) {
    var triangle = given;
    triangle.columns = bits_between(u32(cover.low.x), u32(cover.high.x));
    triangle.rows = bits_between(u32(cover.low.y), u32(cover.high.y));
    triangle.nearest = cover.nearest;
    triangles[thread] = triangle;
    // Half a pixel more than a region covers the rounding.
    let greatest = triangle.at_middle + abs(triangle.along_x) * 8 + abs(triangle.along_y) * 4;
    for (var waiting = regions; waiting != 0; waiting &= waiting - 1) {
        let region = firstTrailingBit(waiting);
        let middle = tile.first + vec2f(vec2(region % 2 * 16, region / 2 * 8)) + vec2(7.5, 3.5);
        let values = triangle.along_x * middle.x + triangle.along_y * middle.y + greatest;
        if least(values.xyz) >= 0 && values.w * 1.00001 >= bitcast<f32>(farthest[region]) {
            atomicOr(&binned[region * REGIONS + thread / 32], 1u << (thread % 32));
        }
    }
}

// The entry of a node's child; one with no item if that is not to be drawn.
fn open_child(thread: u32, parent: Entry, projection: Projection, tlas: Tlas) -> Entry {
    let node = node_at(parent.item);
    let slot = thread % 8;
    let low = lane_at(node.bounds + slot);
    let high = lane_at(node.bounds + slot + 24);
    let child = int_at(node.children + slot);
    // The box grows by what rounding can lose, here and in `project`.
    var half = (high - low) / 2;
    half += (abs(low - projection.anchor) + abs(high - projection.anchor) + abs(low)) * 1e-6;
    let middle = from_middle(project(projection, (low + high) / 2));
    let reach = abs(from_middle(projection.matrix[0])) * half.x
        + abs(from_middle(projection.matrix[1])) * half.y
        + abs(from_middle(projection.matrix[2])) * half.z + abs(projection.offset) * 1e-6;
    let cover = cover_of_box(middle - reach, middle + reach);
    let bits = bitcast<u32>(cover.nearest * 1.00001) | 0xFF;
    let regions = unhidden(regions_of(cover), bits);
    if regions == 0 || extractBits(u32(node.used), slot, 1) == 0 { return Entry(); }

    var entry = Entry(0, parent.instance, (bits & ~0xFFu) | regions);
    let solid = tile.layer == SOLID_LAYER;
    if parent.instance == 0 {
        if child >= 0 {
            entry.item = select(tlas.clear, tlas.solid, solid) + u32(child) * NODE_SIZE;
            return entry;
        }
        entry.instance = address_of_row(tlas, u32(~child));
        let instance = instance_at(entry.instance);
        if !is_present(instance) || instance.id == scene.owner { return Entry(); }
        if instance.opacity < 1 {  // It is a layer with faces in both trees. Its box will do.
            var flat = Triangle();
            flat.at_middle = vec4(cover.nearest);
            flat.id = instance.id;
            bin(thread, flat, cover, regions);
            return Entry();
        }
    }
    let geometry = geometry_at(instance_at(entry.instance).geometry);
    entry.item = select(geometry.clear_nodes, geometry.solid_nodes, solid);
    if parent.instance != 0 {
        let leaves = select(geometry.clear_leaves, geometry.solid_leaves, solid);
        entry.item = select(
            entry.item + u32(child) * NODE_SIZE, leaves + u32(~child) * LEAF_SIZE + IS_LEAF,
            child < 0,
        );
    }
    return entry;
}

// One lane of a vector that is stored lane-wise.
fn lane_at(address: u32) -> vec3f {
    return vec3(float_at(address), float_at(address + 8), float_at(address + 16));
}

fn set_up(thread: u32, address: u32, instance: Instance, projection: Projection) {
    let leaf = leaf_at(address);
    let slot = thread % 8;
    let bit = 1i << slot;
    let a = project(projection, lane_at(leaf.corners + slot));
    let b = project(projection, lane_at(leaf.corners + slot + 24));
    let c = project(projection, lane_at(leaf.corners + slot + 48));
    let depths = vec3(a.z, b.z, c.z);
    var cover: Cover;
    if least(depths) >= NEAR {
        let x = vec3(a.x, b.x, c.x) / depths - tile.first.x;
        let y = vec3(a.y, b.y, c.y) / depths - tile.first.y;
        cover = cover_within(
            vec2(least(x), least(y)), vec2(greatest(x), greatest(y)), 4 * tile.slack, least(depths)
        );
    } else {
        let p = mat3x3(from_middle(a), from_middle(b), from_middle(c));
        cover = cover_of_box(min(min(p[0], p[1]), p[2]), max(max(p[0], p[1]), p[2]));
        cover.nearest = 1 / NEAR;
    }
    let regions = unhidden(regions_of(cover), bitcast<u32>(cover.nearest));
    if regions == 0 || (leaf.used & bit) == 0 { return; }

    let focal = tile.camera.focal;
    let sizes = abs(vec3(a.x, b.x, c.x)) + abs(vec3(a.y, b.y, c.y)) + abs(depths) * focal;
    let normal = cross(a - c, b - a);
    let volume = dot(normal, a);
    // Its plane must clear the eye by `THINNEST`, and by what rounding blurs it.
    let steepest = max(max(abs(normal.x), abs(normal.y)) * focal, abs(normal.z));
    let is_back = (volume > 0) != is_mirrored(instance);
    if abs(volume) <= steepest * max(greatest(sizes) / focal * 1.5e-7, THINNEST)
        || (is_back && (leaf.one_sided & bit) != 0) {
        return;
    }
    // Each edge is scaled to be the weight of the opposite corner.
    let shrinks = 1 / sizes;
    let scales = select(-1.0, 1.0, volume > 0) / (shrinks.yzx + shrinks.zxy);
    let edges = transpose(mat3x3(
        cross(b * shrinks.y + c * shrinks.z, c - b) * scales.x,
        cross(c * shrinks.z + a * shrinks.x, a - c) * scales.y,
        cross(a * shrinks.x + b * shrinks.y, b - a) * scales.z,
    ));
    let plane = select(normal / volume, vec3(0, 0, cover.nearest), a.z == b.z && a.z == c.z);
    let is_sky = (leaf.sky & bit) != 0;
    var triangle = Triangle();
    triangle.along_x = vec4(edges[0], plane.x);
    triangle.along_y = vec4(edges[1], plane.y);
    triangle.at_middle = vec4(edges[2] + (abs(edges[0]) + abs(edges[1])) * tile.slack, plane.z);
    triangle.face = word_at(leaf.faces + slot);
    triangle.id = select(instance.id, 0, is_sky);
    triangle.triangle_id = select(
        instance.first_triangle + i32(triangle.face), SKY_TRIANGLE, is_sky
    );
    if (leaf.cutout & bit) != 0 {
        triangle.cutout_table = geometry_at(instance.geometry).material_table;
    }
    bin(thread, triangle, cover, regions);
}

// ---- Filling

// A thread's pixels are in one column, on every other row.
const EVERY_OTHER = vec4u(0, 2, 4, 6);

struct FourPixels { inverse_depths: vec4f, ids: vec4i, triangle_ids: vec4i }

fn first_pixel(thread: u32) -> vec2u {
    return vec2(thread / 32 % 2 * 16 + thread % 16, thread / 64 * 8 + thread / 16 % 2);
}

fn fill(before: FourPixels, pixel: vec2u, triangle: Triangle) -> FourPixels {
    let level = triangle.along_x * (tile.first.x + f32(pixel.x)) + triangle.at_middle;
    let y = tile.first.y + vec4f(pixel.y + EVERY_OTHER);
    let first = level.x + triangle.along_y.x * y;
    let second = level.y + triangle.along_y.y * y;
    let third = level.z + triangle.along_y.z * y;
    let inverse = min(level.w + triangle.along_y.w * y, vec4(triangle.nearest));
    let rows = select(0, triangle.rows >> pixel.y, (triangle.columns & (1u << pixel.x)) != 0);
    // Positive floats are ordered as their bits are, so one less turns > into >=.
    let to_beat = bitcast<vec4i>(before.inverse_depths)
        - vec4i(vec4(triangle.triangle_id) > before.triangle_ids);
    var wins = (min(min(first, second), third) >= vec4(0.0)) & (bitcast<vec4i>(inverse) > to_beat)
        & ((vec4(rows) & (vec4(1u) << EVERY_OTHER)) != vec4(0));
    if triangle.cutout_table != 0 {
        let table = material_table_at(triangle.cutout_table);
        let total = max(first + second + third, vec4(1e-37));
        var waiting = bits_of(wins);
        var solid = 0u;
        for (; waiting != 0; waiting &= waiting - 1) {
            let own = vec4f(lanes_of(waiting & (0 - waiting))) / total;
            if blocks_sight(table, triangle.face, dot(second, own), dot(third, own)) {
                solid |= waiting & (0 - waiting);
            }
        }
        wins = lanes_of(solid);
    }
    return FourPixels(
        select(before.inverse_depths, inverse, wins), select(before.ids, vec4(triangle.id), wins),
        select(before.triangle_ids, vec4(triangle.triangle_id), wins),
    );
}

// Draws `tile.layer` over these inverse depths. Every thread of the workgroup must call it.
fn rasterise(thread: u32, background: vec4f) -> FourPixels {
    let pixel = first_pixel(thread);
    let region = thread / 32;
    let tlas = tlas_at(scene.tlas);
    let solid = tile.layer == SOLID_LAYER;
    // Nothing wins a pixel that is outside the view, or ties with the background.
    var own = FourPixels(select(vec4(1e30), background, in_tile(pixel)), vec4(0), vec4(0x7FFFFFFF));
    if thread < REGIONS { atomicStore(&next_farthest[thread], NONE); }
    if thread == 0 {
        entries[0] = Entry(select(tlas.clear, tlas.solid, solid), 0, 0x7F0000FF);
        stack_size = 1;
    }
    workgroupBarrier();
    atomicMin(&next_farthest[region], least_bits(own.inverse_depths));
    loop {
        workgroupBarrier();
        if thread < REGIONS {
            let found = atomicExchange(&next_farthest[thread], NONE);
            if found != NONE { farthest[thread] = found; }
        }
        if thread < REGIONS * REGIONS { atomicStore(&binned[thread], 0); }
        if thread == 0 { atomicStore(&arriving, 0); }
        arriving_keys[thread] = NONE;
        let size = workgroupUniformLoad(&stack_size);
        if size == 0 { break; }

        let taken = min(clamp((ROOMY - min(size, ROOMY)) / 7, 1, THREADS / 8), size);
        var child = Entry();
        if thread / 8 < taken {
            let entry = entries[size - 1 - thread / 8];
            if unhidden(entry.key, entry.key | 0xFF) != 0 {
                let instance = instance_at(entry.instance);
                var projection = projection_of(instance);
                if entry.instance == 0 {
                    let origin = select(
                        from_base(tlas.clear_origin), from_base(tlas.solid_origin), solid
                    );
                    projection = Projection(-origin, to_screen(), vec3(0.0));
                }
                if (entry.item & IS_LEAF) != 0 {
                    set_up(thread, entry.item - IS_LEAF, instance, projection);
                } else {
                    child = open_child(thread, entry, projection, tlas);
                }
            }
        }
        // The thread in the low byte makes keys distinct.
        let key = (child.key & ~0xFFu) | thread;
        if child.item != 0 { arriving_keys[atomicAdd(&arriving, 1)] = key; }
        workgroupBarrier();

        // A child's place on the stack is the number of those that are farther.
        let count = atomicLoad(&arriving);
        if thread == 0 { stack_size = size - taken + count; }
        if child.item != 0 {
            var place = size - taken;
            for (var at = 0u; at < count; at += 4) {
                place += u32(arriving_keys[at] < key) + u32(arriving_keys[at + 1] < key)
                    + u32(arriving_keys[at + 2] < key) + u32(arriving_keys[at + 3] < key);
            }
            entries[place] = child;
        }
        var drew = false;
        for (var word = 0u; word < (taken + 3) / 4; word++) {
            var waiting = atomicLoad(&binned[region * REGIONS + word]);
            drew |= waiting != 0;
            for (; waiting != 0; waiting &= waiting - 1) {
                own = fill(own, pixel, triangles[32 * word + firstTrailingBit(waiting)]);
            }
        }
        if drew { atomicMin(&next_farthest[region], least_bits(own.inverse_depths)); }
    }
    return own;
}

fn least_bits(values: vec4f) -> u32 { return bitcast<u32>(min(least(values.xyz), values.w)); }

fn in_tile(pixel: vec2u) -> vec4<bool> {
    return vec4(f32(pixel.x) <= tile.last.x) & (vec4f(pixel.y + EVERY_OTHER) <= vec4(tile.last.y));
}

// ---- Entry points

// Returns the index in `planes` of each of the thread's pixels.
fn enter_tile(task: ViewTask, group: vec2u, thread: u32, layer: i32) -> vec4u {
    let camera = task.camera;
    let corner = group * vec2(RASTER_COLUMNS, RASTER_ROWS);
    let left = vec2f(vec2(camera.width, camera.height)) - vec2f(corner);
    scene = task.scene;
    base = task.base;
    tile = Tile(
        camera, screen_place(camera, corner), min(left, vec2(RASTER_COLUMNS, RASTER_ROWS)) - 1,
        task.slack, layer,
    );
    let pixel = corner + first_pixel(thread);
    return u32(task.start) + (pixel.y + EVERY_OTHER) * u32(camera.width) + pixel.x;
}

fn is_idle() -> bool { return tile.camera.panorama != 0 || any(tile.last < vec2(0.0)); }

@compute @workgroup_size(THREADS)
fn draw_tile(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let at = enter_tile(view_task(group.z), group.xy, thread, SOLID_LAYER);
    if is_idle() { return; }
    let own = rasterise(thread, vec4(1 / min(tile.camera.far, FARTHEST)));
    let inside = in_tile(first_pixel(thread));
    for (var row = 0; row < 4; row++) {
        if inside[row] {
            let is_sky = own.triangle_ids[row] == SKY_TRIANGLE;
            store_hit(
                at[row], 1 / own.inverse_depths[row], own.ids[row], own.triangle_ids[row], is_sky
            );
        }
    }
    check_loops();
}

// Notes in `picture` whether a see-through layer may lie before each pixel's surface. Shading casts
// a ray for layers only there.
@compute @workgroup_size(THREADS)
fn find_layers(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let at = enter_tile(view_task(group.z), group.xy, thread, CLEAR_LAYER);
    if is_idle() { return; }
    tile.slack += 0.02;  // A ray may round the other way.
    let inside = in_tile(first_pixel(thread));
    var depths = vec4(1.0);
    for (var row = 0; row < 4; row++) {
        if inside[row] { depths[row] = min(stored_depth(at[row]), tile.camera.far); }
    }
    let own = rasterise(thread, 0.99 / depths);
    for (var row = 0; row < 4; row++) {
        if inside[row] { picture[in_picture(at[row])] = u32(own.triangle_ids[row] != 0x7FFFFFFF); }
    }
    check_loops();
}
