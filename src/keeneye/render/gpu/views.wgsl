// Draws visibility buffers, and derives each other channel from them.

// Depth, entity ids and triangle ids. Where the id is 0, the last has the distance to the sky.
@group(0) @binding(3) var<storage, read_write> planes: array<u32>;
@group(0) @binding(4) var<storage, read_write> picture: array<u32>;  // three floats a pixel

const INFINITY_BITS = 0x7F800000u;
const NAN_BITS = 0x7FC00000u;

struct Pixel { task: ViewTask, inside: bool, index: u32, line: SightLine }

fn enter_pixel(id: vec3u) -> Pixel {
    let task = view_task_at(launch.tasks + id.z * VIEW_TASK_SIZE);
    let size = vec2u(vec2(task.camera.width, task.camera.height));
    scene = task.scene;
    base = task.base;
    return Pixel(
        task, all(id.xy < size), u32(task.start) + id.y * size.x + id.x,
        sight_line(task.camera, id.xy),
    );
}

@compute @workgroup_size(TILE, TILE)
fn draw(@builtin(global_invocation_id) id: vec3u) {
    let pixel = enter_pixel(id);
    if !pixel.inside { return; }
    let hit = trace(pixel.line.ray, query_of(SOLID_LAYER, SIGHT, scene.owner), Hit());
    planes[pixel.index] = select(
        INFINITY_BITS, bitcast<u32>(hit.distance / pixel.line.stretch), hit.id != 0
    );
    planes[launch.plane_size + pixel.index] = u32(hit.id);
    let to_sky = select(FARTHEST, hit.distance, hit.triangle_id == SKY_TRIANGLE);
    planes[2 * launch.plane_size + pixel.index] = select(
        bitcast<u32>(to_sky), u32(hit.triangle_id), hit.id != 0
    );
    check_loops();
}

fn drawn_hit(pixel: Pixel) -> Hit {
    let id = i32(planes[launch.plane_size + pixel.index]);
    let last = planes[2 * launch.plane_size + pixel.index];
    if id == 0 { return Hit(min(bitcast<f32>(last), pixel.line.ray.far), 0, 0, 0); }
    return Hit(
        bitcast<f32>(planes[pixel.index]) * pixel.line.stretch, id, i32(last),
        find_instance(tlas_at(scene.tlas), id),
    );
}

fn write_pixel(pixel: Pixel, bits: vec3u) {
    let at = 3 * (pixel.index - u32(pixel.task.start - pixel.task.picture_start));
    picture[at] = bits.x;
    picture[at + 1] = bits.y;
    picture[at + 2] = bits.z;
}

@compute @workgroup_size(TILE, TILE)
fn shade_picture(@builtin(global_invocation_id) id: vec3u) {
    let pixel = enter_pixel(id);
    if !pixel.inside { return; }
    let radiance = shade(pixel.line.ray, drawn_hit(pixel), pixel.line.spread_angle).radiance;
    write_pixel(
        pixel, bitcast<vec3u>(select(displayed(radiance), radiance, launch.channel == RADIANCE))
    );
    check_loops();
}

// ---- render/channels.py and render/motion_colors.py

fn velocity_on(instance: Instance, at: Footprint) -> vec3f {
    let arm = at.point - from_base(instance.position);
    let velocity = instance.velocity + cross(radians(instance.angular_velocity), arm);
    if at.geometry.velocities == 0 { return velocity; }
    return velocity
        + rotate(instance, interpolate(at.geometry.velocities, 3, at.bary) * instance.scale);
}

fn motion_color(velocity: vec3f, task: ViewTask) -> vec3f {
    let speed = length(velocity);
    if speed <= STILL_SPEED { return vec3(0, 0.5, 0.5); }
    let heading = velocity / speed * mat2x3(-task.camera.forward, task.camera.right);
    return saturate(vec3(speed / task.max_speed, (1 + heading) / 2));
}

// A palette has the colours of a floor, a wall and a ceiling, and then one for each instance.
fn class_color(instance: Instance, at: Footprint, palette: u32) -> vec3f {
    let slope = i32(at.normal.z < FLOOR_NORMAL) + i32(at.normal.z <= -FLOOR_NORMAL);
    return vec3_at(palette + 3 * u32(select(slope, 3 + instance.row, instance.has_kind != 0)));
}

@compute @workgroup_size(TILE, TILE)
fn derive_channel(@builtin(global_invocation_id) id: vec3u) {
    let pixel = enter_pixel(id);
    if !pixel.inside { return; }
    let hit = drawn_hit(pixel);
    var value = vec3(0.0);
    if hit.id != 0 {
        let instance = instance_at(hit.instance);
        let at = footprint_of(pixel.line.ray, hit, 0);
        switch launch.channel {
            case OFFSETS: { value = at.point; }
            case STATIC: { value = class_color(instance, at, pixel.task.palette); }
            default: { value = velocity_on(instance, at); }
        }
    }
    if launch.channel == DYNAMIC { value = motion_color(value, pixel.task); }
    write_pixel(
        pixel,
        select(bitcast<vec3u>(value), vec3(NAN_BITS), hit.id == 0 && launch.channel == OFFSETS),
    );
}
