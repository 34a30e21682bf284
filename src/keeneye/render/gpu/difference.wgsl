// Shades a grid of samples in two versions of a scene, and adds up their contrast. It mirrors
// contrast.py, shadow_sampling.py and `find_clutter` in render/difference.

// For each task, the fields of a `TALLY` and then the pixels of each part. Each is 64 bits of fixed
// point, the fraction first. Integer sums are exact, so they do not depend on the order.
@group(0) @binding(4) var<storage, read_write> tallies: array<atomic<u32>>;

var<private> task: DiffTask;

fn add(field: u32, value: f32) {
    if value == 0 { return; }
    let at = 2 * (u32(task.tally) + field);
    var bits = vec2u(vec2(fract(abs(value)) * 0x1p32, abs(value)));
    if value < 0 { bits = vec2(0 - bits.x, ~bits.y + u32(bits.x == 0)); }
    let carry = u32(atomicAdd(&tallies[at], bits.x) > ~bits.x);
    if bits.y + carry != 0 { atomicAdd(&tallies[at + 1], bits.y + carry); }
}

fn add_to_patch(first: u32, area: f32, excess: f32, weight: f32, direction: vec3f, metres: f32) {
    let contrast = 1 - exp(-excess / CONTRAST_SCALE);
    let aside = direction - task.eye.forward;
    let loss = min(dot(aside, aside) / (4 * squared(sin(task.half_fov / 2))), 1)
        * task.edge_falloff;
    let stimulus = area * contrast * weight * (1 - loss)
        / (1 + squared(metres / task.half_distance));
    atomicMax(&tallies[2 * (u32(task.tally) + first + PATCH_PEAK)], u32(contrast * 0x1p32));
    add(first + PATCH_SAMPLES, 1);
    add(first + PATCH_AREA, area);
    add(first + PATCH_CONTRAST, area * contrast);
    add(first + PATCH_WEIGHTED, area * contrast * weight);
    add(first + PATCH_STIMULUS, stimulus);
    for (var axis = 0u; axis < 3; axis++) {
        add(first + PATCH_MOMENT + axis, stimulus * metres * direction[axis]);
    }
}

// Of a sample's pixel, in square degrees.
fn solid_angle(camera: Camera, place: vec2f) -> f32 {
    let slope = vec2(select(place.x, 0, camera.panorama != 0), place.y) / camera.focal;
    return SQUARE_DEGREES / squared(camera.focal) * pow(dot(slope, slope) + 1, -1.5);
}

fn in_view(eye: Camera, direction: vec3f) -> bool {
    let ahead = dot(direction, eye.forward);
    let level = length(vec2(dot(direction, eye.right), ahead));
    let within = abs(dot(direction, eye.down)) <= select(ahead, level, eye.panorama != 0)
        * f32(eye.height) / 2 / eye.focal;
    return within && ahead >= level * (task.cos_half_fov - 3e-7);
}

// Where a ray from a source would land but for the target, and the area that it would light.
struct Landing { id: i32, point: vec3f, direction: vec3f, section: f32 }

// `cell` is in a grid of rays over the target. A probe goes on whether or not it meets the target.
fn landing_of(cell: vec2u, is_probe: bool) -> Landing {
    let offset = task.light_corner + task.grid.right * f32(cell.x) + task.grid.down * f32(cell.y);
    let is_parallel = task.kind == PARALLEL_LIGHT;
    let reach = task.grid.forward + select(offset, vec3(0.0), is_parallel);
    let ray = Ray(
        task.light_origin + select(vec3(0.0), offset, is_parallel), unit(reach), 0, FARTHEST
    );
    var query = RayQuery(scene.tlas, SOLID_LAYER, CASTER, 0, scene.stand_in);
    var hit = Hit(task.light_past, 0, 0, 0);
    var past = 0.0;
    var leg = ray;
    // The turns find the target, what lies beyond it, and what would have stopped the light anyway.
    for (var turn = i32(is_probe); turn < select(3, 2, is_probe || task.lamp < 0); turn++) {
        if turn == 1 {
            past = hit.distance;
            leg.near = past;
            query = query_of(SOLID_LAYER, LIGHT, scene.target_id);
        } else if turn == 2 {
            let lights = lighting_at(tlas_at(scene.tlas).lighting).lights;
            let point = ray.origin + ray.direction * hit.distance;
            let lamp = sample_light(light_at(lights + u32(task.lamp) * LIGHT_SIZE), point);
            let reach = lamp.distance * (1 - 1e-5) - 1e-3;
            leg = Ray(point, -ray.direction, hit.distance - past, reach);
            if lamp.strength <= 0 || leg.far < leg.near { return Landing(); }
            query.mode = SHADOW;
        }
        let found = trace(leg, query, Hit());
        if (found.id == 0) != (turn == 2) { return Landing(); }
        if turn < 2 { hit = found; }
    }
    if !is_probe && task.lamp < 0
        && hit.distance - past > instance_at(scene.stand_in).shadow_length {
        return Landing();
    }
    let cell_area = length(task.grid.right) * length(task.grid.down);
    let section = cell_area * select(squared(hit.distance) / pow(length(reach), 3), 1, is_parallel);
    return Landing(hit.id, ray.origin + ray.direction * hit.distance, ray.direction, section);
}

// Whether an entity other than the target is not the same in both scenes.
fn has_moved(hit: Hit) -> bool {
    return hit.id != 0 && word_at(task.moved + u32(instance_at(hit.instance).row)) != 0;
}

fn compare_sample(pixel: vec2u) {
    let from_light = task.kind >= PARALLEL_LIGHT;
    let is_probe = from_light && pixel.y >= LIGHT_ROWS;
    var line = sight_line(task.grid, pixel);
    var landing = Landing();
    if from_light {
        // 7 is coprime with the number of columns, which scatters the probes.
        let number = (pixel.y - LIGHT_ROWS) * LIGHT_COLUMNS + pixel.x;
        if is_probe && number >= LIGHT_PROBES { return; }
        let probe = vec2(number * 7 % LIGHT_COLUMNS, number * LIGHT_ROWS / LIGHT_PROBES);
        landing = landing_of(select(pixel, probe, is_probe), is_probe);
        let metres = length(landing.point);
        let depth = select(dot(landing.point, task.eye.forward), metres, task.eye.panorama != 0);
        line = SightLine(
            Ray(vec3(0.0), unit(landing.point), 0, metres * 1.001), 1, 1 / task.eye.focal
        );
        if landing.id == 0 || !in_view(task.eye, line.ray.direction) || depth >= task.eye.far {
            return;
        }
    } else {
        let span = span_in_box(task.reach_low, task.reach_high, line.ray.direction);
        if max(span.x, 0) > span.y { return; }
    }
    let ray = line.ray;

    var solids: array<Hit, 2>;
    for (var version = 0u; version < launch.two; version++) {
        if version == 1 { scene = task.second; }
        solids[version] = trace(ray, query_of(SOLID_LAYER, SIGHT, scene.owner), Hit());
    }
    let first = solids[0];
    if from_light && (first.id != landing.id || first.distance <= length(landing.point) * 0.999) {
        return;
    }
    if is_probe { add(TALLY_COVERED, 1); return; }
    let covered = first.id == task.first.target_id;
    if task.kind == CLUTTER {
        if covered || solids[1].id == task.first.target_id
            || !(has_moved(first) || has_moved(solids[1])) {
            return;
        }
    }

    // A ray that never meets the target is shaded once. Its sky faces have no id, but change the
    // depth.
    let holds_target_twice = task.second.stand_in != 0;
    var shades: array<Shade, 2>;
    scene = task.first;
    for (var version = 0u; version < launch.two; version++) {
        if version == 1 {
            if !(met_target || holds_target_twice || first.distance != solids[1].distance) {
                return;
            }
            scene = task.second;
        }
        shades[version] = shade(ray, solids[version], line.spread_angle);
    }
    let a = displayed(shades[0].radiance);
    let b = displayed(shades[1].radiance);
    let change = distance(max(a, vec3(task.dark)), max(b, vec3(task.dark)));
    let excess = change - task.threshold;

    var area = solid_angle(task.grid, screen_place(task.grid, pixel));
    var metres = select(min(shades[0].to_layer, shades[1].to_layer), first.distance, first.id != 0);
    var body = shades[0].on_target;
    if body.id == 0 { body = shades[1].on_target; }
    if from_light {
        let normal = footprint_of(ray, first, 0).normal;
        let incidence = -dot(landing.direction, normal);
        if incidence <= 0 { return; }
        area = landing.section / max(incidence, GRAZING) * abs(dot(ray.direction, normal))
            / squared(metres) * SQUARE_DEGREES;
        body = Hit();
    } else {
        add(TALLY_COVERED, f32(covered));
        add(TALLY_PIXELS, f32(excess > 0));
        add(TALLY_CHANGE, taxicab(a - b));
    }
    if !in_view(task.eye, ray.direction) { return; }
    if covered && !holds_target_twice {
        add(TALLY_BODY + PATCH_EXTENT, area);
        add(TALLY_BODY + PATCH_STEP, area * change);
    }
    if excess <= 0 { return; }
    var weight = select(float_at(task.part_weights + u32(task.part_count)), 1, body.id != 0);
    if body.id != 0 {
        metres = body.distance;
        let face = u32(body.triangle_id - instance_at(body.instance).first_triangle);
        let part = select(-1, int_at(task.face_parts + face), task.face_parts != 0);
        if part >= 0 {
            weight = float_at(task.part_weights + u32(part));
            add(TALLY_PARTS + u32(part), 1);
        }
    }
    add_to_patch(
        select(u32(TALLY_SHADOW), u32(TALLY_BODY), body.id != 0), area, excess, weight,
        ray.direction, metres,
    );
}

@compute @workgroup_size(TILE, TILE)
fn compare(@builtin(global_invocation_id) id: vec3u) {
    task = diff_task_at(launch.tasks + id.z * DIFF_TASK_SIZE);
    if any(id.xy >= vec2u(vec2(task.grid.width, task.grid.height))) { return; }
    scene = task.first;
    base = task.base;
    compare_sample(id.xy);
    check_loops();
}
