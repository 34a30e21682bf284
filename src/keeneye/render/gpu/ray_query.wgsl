// Traces one ray through a TLAS, as spatial/ray_query.py traces eight. Boxes and triangles are
// stored lane-wise, and are tested four at a time.

const ROUNDING = 4e-7;  // a few units in the last place

struct Ray { origin: vec3f, direction: vec3f, near: f32, far: f32 }

// Where nothing is hit, the distance is the ray's `far` and the id is 0. So is the sky's id.
struct Hit { distance: f32, id: i32, triangle_id: i32, instance: u32 }

struct RayQuery {
    tlas: u32,
    layer: i32,  // SOLID_LAYER or CLEAR_LAYER
    mode: i32,  // SIGHT, LIGHT, SHADOW or CASTER
    skip: i32,  // an entity that is not there, or 0
    only: u32,  // the address of the one instance whose solid faces are tried, or 0 for all
}

// Whether any ray has met the scene's target. If none has, the scene would look the same without
// it.
var<private> met_target: bool;

fn query_of(layer: i32, mode: i32, skip: i32) -> RayQuery {
    return RayQuery(scene.tlas, layer, mode, skip, 0);
}
fn no_hit(ray: Ray) -> Hit { return Hit(ray.far, 0, 0, 0); }

// ---- Four vectors at once: a column each for their x, y and z

alias Vec3x4 = mat3x4f;

fn load4(address: u32) -> Vec3x4 {
    return Vec3x4(vec4_at(address), vec4_at(address + 8), vec4_at(address + 16));
}
fn splat4(a: vec3f) -> Vec3x4 { return Vec3x4(vec4(a.x), vec4(a.y), vec4(a.z)); }
fn times4(a: Vec3x4, b: vec3f) -> Vec3x4 { return Vec3x4(a[0] * b.x, a[1] * b.y, a[2] * b.z); }
fn dot4(a: Vec3x4, b: Vec3x4) -> vec4f { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
fn taxicab4(a: Vec3x4) -> vec4f { return abs(a[0]) + abs(a[1]) + abs(a[2]); }
fn cross4(a: Vec3x4, b: Vec3x4) -> Vec3x4 {
    return Vec3x4(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]);
}

// ---- Walking a hierarchy

// An entry is a node's index, and in its low byte the children that are yet to be entered. So a
// walk needs one entry a level. A BLAS's walk goes on top of the TLAS's.
var<private> stack: array<u32, 2 * DEEPEST_BVH>;

// A ray meets the plane at a box's bound b at distance b x `slope` - the offset.
struct Walk {
    nodes: u32,
    bottom: u32,
    size: u32,
    slope: vec3f,
    low_offset: vec3f,
    high_offset: vec3f,
}

fn start_walk(nodes: u32, bottom: u32, origin: vec3f, direction: vec3f, stretch: vec3f) -> Walk {
    let slope = 1 / select(vec3(1e-18), direction, abs(direction) > vec3(1e-18));
    let outward = (taxicab(origin) * ROUNDING + 1e-7)
        * select(vec3(1.0), vec3(-1.0), stretch < vec3(0.0));
    stack[bottom] = 0xFF;
    return Walk(
        nodes, bottom, bottom + 1, slope * stretch, slope * (origin + outward),
        slope * (origin - outward),
    );
}

// The next leaf that the ray enters between two distances, the nearest first; or -1.
fn next_leaf(walk: ptr<function, Walk>, near: f32, far: f32) -> i32 {
    var child = 0;
    while child >= 0 && (*walk).size > (*walk).bottom {
        (*walk).size--;
        let top = stack[(*walk).size];
        let node = node_at((*walk).nodes + (top >> 8) * NODE_SIZE);
        var entered = 0u;
        // The bits of a distance, with the child's slot in the last three.
        var nearest = vec4(0xFFFFFFFFu);
        for (var first = 0u; first < 8; first += 4) {
            let a = times4(load4(node.bounds + first), (*walk).slope) - splat4((*walk).low_offset);
            let b = times4(load4(node.bounds + first + 24), (*walk).slope)
                - splat4((*walk).high_offset);
            let enters = max(
                max(max(min(a[0], b[0]), min(a[1], b[1])), min(a[2], b[2])) * (1 - 1e-5), vec4(near)
            );
            let leaves = min(
                min(min(max(a[0], b[0]), max(a[1], b[1])), max(a[2], b[2])) * (1 + 1e-5), vec4(far)
            );
            let passes = bits_of(enters <= leaves) & ((top & u32(node.used)) >> first);
            let keys = (bitcast<vec4u>(enters) & vec4(0x7FFFFFF8u)) | (vec4u(0, 1, 2, 3) + first);
            nearest = select(nearest, min(nearest, keys), lanes_of(passes));
            entered |= passes << first;
        }
        if entered == 0 { continue; }
        let slot = min(min(nearest.x, nearest.y), min(nearest.z, nearest.w)) & 7;
        entered ^= 1u << slot;
        stack[(*walk).size] = (top & 0xFFFFFF00) | entered;
        (*walk).size += u32(entered != 0);
        child = int_at(node.children + slot);
        stack[(*walk).size] = (u32(child) << 8) | 0xFF;
        (*walk).size += u32(child >= 0);
    }
    return select(-1, ~child, child < 0);
}

// ---- Triangles and instances

// A tie goes to the greater triangle id.
fn is_nearer(other: Hit, hit: Hit) -> bool {
    let wins_tie = other.triangle_id > hit.triangle_id
        && (hit.id != 0 || hit.triangle_id == SKY_TRIANGLE);
    return other.distance < hit.distance || (other.distance == hit.distance && wins_tie);
}

// `before`, improved by the instance's solid faces or else by its clear ones. The triangle test is
// Möller and Trumbore's, widened by its own rounding error so that no ray slips between neighbours.
fn trace_instance(address: u32, ray: Ray, before: Hit, solid: bool, mode: i32) -> Hit {
    let instance = instance_at(address);
    let geometry = geometry_at(instance.geometry);
    let anchor = anchor_of(instance);
    let origin = unrotate(instance, ray.origin) - anchor.shift;
    let direction = unrotate(instance, ray.direction);
    let nodes = select(geometry.clear_nodes, geometry.solid_nodes, solid);
    let leaves = select(geometry.clear_leaves, geometry.solid_leaves, solid);
    var walk = start_walk(
        nodes, DEEPEST_BVH, origin + anchor.point * instance.scale, direction, instance.scale
    );
    var hit = before;
    while mode != SHADOW || hit.id == 0 {
        let index = next_leaf(&walk, ray.near, hit.distance);
        if index < 0 { break; }
        let leaf = leaf_at(leaves + u32(index) * LEAF_SIZE);
        var wanted = u32(select(leaf.used & ~(leaf.sky | leaf.frosted), leaf.used, mode == SIGHT));
        if mode >= SHADOW { wanted &= u32(leaf.casts); }
        for (var first = 0u; (wanted >> first) != 0; first += 4) {
            let a = load4(leaf.corners + first);
            let corner = times4(a - splat4(anchor.point), instance.scale);
            let to_second = times4(load4(leaf.corners + first + 24) - a, instance.scale);
            let to_third = times4(load4(leaf.corners + first + 48) - a, instance.scale);
            let normal = cross4(to_second, to_third);
            let size = taxicab4(to_second) + taxicab4(to_third);
            let offset = corner - splat4(origin);
            let approach = normal * direction;
            let height = dot4(normal, offset);
            let inverse = 1 / select(vec4(1e-30), approach, abs(approach) > vec4(1e-30));
            let distances = height * inverse;
            let moment = cross4(offset, splat4(direction));
            let second = dot4(moment, to_third) * inverse;
            let third = -dot4(moment, to_second) * inverse;
            let tolerance = min(taxicab4(offset) * size * ROUNDING * abs(inverse), vec4(0.5));
            var found = (wanted >> first)
                & bits_of(min(min(second, third), 1 - second - third) >= -tolerance);
            found &= bits_of(distances > vec4(ray.near)) & bits_of(distances <= vec4(hit.distance));
            // A face thinner than rounding has no plane to speak of, and its neighbours cover for
            // it.
            found &= bits_of(taxicab4(normal) > size * (size + taxicab4(corner)) * (ROUNDING / 4));
            if mode == SIGHT {
                let backs = bits_of((approach >= vec4(0.0)) != vec4(is_mirrored(instance)));
                found &= bits_of(abs(height) > taxicab4(normal) * THINNEST)
                    & ~(backs & (u32(leaf.one_sided) >> first));
            }
            for (; found != 0; found &= found - 1) {
                let lane = firstTrailingBit(found);
                let bit = 1i << (first + lane);
                let face = word_at(leaf.faces + first + lane);
                var other = Hit(
                    distances[lane], instance.id, instance.first_triangle + i32(face), address
                );
                if (leaf.sky & bit) != 0 { other = Hit(other.distance, 0, SKY_TRIANGLE, 0); }
                if !is_nearer(other, hit) { continue; }
                let table = material_table_at(geometry.material_table);
                if (leaf.cutout & bit) == 0
                    || blocks_sight(table, face, second[lane], third[lane]) {
                    hit = other;
                }
            }
        }
    }
    return hit;
}

// The nearest hit in one layer of a TLAS, after the hit `last` if that has an id.
fn trace(ray: Ray, query: RayQuery, last: Hit) -> Hit {
    let tlas = tlas_at(query.tlas);
    let solid = query.layer == SOLID_LAYER;
    let origin = select(from_base(tlas.clear_origin), from_base(tlas.solid_origin), solid);
    var walk = start_walk(
        select(tlas.clear, tlas.solid, solid), 0, ray.origin - origin, ray.direction, vec3(1.0)
    );
    if query.only != 0 { walk.size = 0; }
    let in_scene = query.tlas == scene.tlas;  // and not in the geometry that was baked
    let near = select(ray.near, last.distance, last.id != 0);
    var hit = no_hit(ray);
    var address = select(select(0, scene.stand_in, in_scene), query.only, query.only != 0);
    var faded = false;
    while query.mode != SHADOW || hit.id == 0 {
        if address == 0 {
            let row = next_leaf(&walk, near * (1 - 1e-6), hit.distance);
            if row < 0 { break; }
            address = address_of_row(tlas, u32(row));
            if in_scene && !is_present(instance_at(address)) { address = 0; continue; }
        }
        let instance = instance_at(address);
        if query.only == 0 && (instance.id == query.skip || (instance.layers & query.layer) == 0) {
            address = 0;
            continue;
        }
        // The last entity is left well behind, so that two faces at an edge count once. Another at
        // the very same distance still counts, if it lost the tie.
        var own = select(near, bitcast<f32>(bitcast<u32>(near) - 1), last.id > instance.id);
        own = select(own, near * (1 + 1e-5) + 1e-5, last.id == instance.id);
        // An entity with an opacity is one layer, where it is first met, however many faces it has.
        var before = hit;
        if faded { before = no_hit(ray); }
        let found = trace_instance(
            address, Ray(ray.origin, ray.direction, select(own, 0, faded), ray.far), before,
            solid || faded, query.mode,
        );
        if !faded || (found.id != 0 && found.distance > own && is_nearer(found, hit)) {
            hit = found;
        }
        faded = !faded && !solid && instance.opacity < 1;
        if !faded { address = 0; }
    }
    met_target |= hit.id != 0 && hit.instance == scene.stand_in;
    return hit;
}

// ---- From a hit back to its triangle: render/triangle_fetch.py

// Where a pixel's ray cone meets a triangle, in world axes.
struct Footprint {
    geometry: Geometry,
    table: MaterialTable,
    face: u32,
    bary: Barycentric,
    point: vec3f,
    corner: vec3f,
    normal: vec3f,  // of unit length, toward the base's side
    second: vec3f,  // the gradient, per metre, of the barycentric weight of its second corner
    third: vec3f,
    direction: vec3f,
    width: f32,  // metres across a pixel
}

fn footprint_of(ray: Ray, hit: Hit, spread_angle: f32) -> Footprint {
    let instance = instance_at(hit.instance);
    let anchor = anchor_of(instance);
    var at: Footprint;
    at.geometry = geometry_at(instance.geometry);
    at.table = material_table_at(at.geometry.material_table);
    at.face = u32(hit.triangle_id - instance.first_triangle);
    at.bary = barycentric(at.table, at.face, 0, 0);
    let vertices = corners_of(at.geometry.vertices, 3, at.bary);
    let to_second = rotate(instance, (vertices[1] - vertices[0]) * instance.scale);
    let to_third = rotate(instance, (vertices[2] - vertices[0]) * instance.scale);
    let normal = cross(to_second, to_third);
    let inverse = 1 / max(dot(normal, normal), 1e-37);
    at.corner = rotate(instance, (vertices[0] - anchor.point) * instance.scale + anchor.shift);
    at.normal = unit(normal) * select(-1.0, 1.0, dot(normal, at.corner) < 0);
    at.second = cross(to_third, normal) * inverse;
    at.third = cross(normal, to_second) * inverse;
    at.point = ray.origin + ray.direction * hit.distance;
    let weights = saturate((at.point - at.corner) * mat2x3(at.second, at.third));
    at.bary.weights = vec3(1 - weights.x - weights.y, weights);
    at.direction = ray.direction;
    at.width = hit.distance * spread_angle;
    return at;
}

// ---- The camera: render/camera.py

// The direction through a place on the screen, scaled to reach depth 1.
fn ray_through(camera: Camera, place: vec2f) -> vec3f {
    let slope = place / camera.focal;
    if camera.panorama == 0 {
        return camera.forward + camera.right * slope.x + camera.down * slope.y;
    }
    return unit(
        camera.forward * cos(slope.x) + camera.right * sin(slope.x) + camera.down * slope.y
    );
}

struct SightLine {
    ray: Ray,
    stretch: f32,  // distance over depth
    spread_angle: f32,  // across its pixel
}

fn sight_line(camera: Camera, pixel: vec2u) -> SightLine {
    let reach = ray_through(camera, screen_place(camera, pixel));
    let stretch = length(reach);
    let ray = Ray(vec3(0.0), reach / stretch, 0, min(stretch * camera.far, FARTHEST));
    return SightLine(ray, stretch, 1 / (stretch * camera.focal));
}
