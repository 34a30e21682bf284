// Draws panoramas, and derives each other channel from a visibility buffer.

const NAN_BITS = 0x7FC00000u;

struct Pixel { task: ViewTask, inside: bool, index: u32, line: SightLine }

fn enter_pixel(id: vec3u) -> Pixel {
    let task = view_task(id.z);
    let size = vec2u(vec2(task.camera.width, task.camera.height));
    scene = task.scene;
    base = task.base;
    return Pixel(
        task, all(id.xy < size), u32(task.start) + id.y * size.x + id.x,
        sight_line(task.camera, id.xy),
    );
}

@compute @workgroup_size(TILE, TILE)
fn draw_panorama(@builtin(global_invocation_id) id: vec3u) {
    let pixel = enter_pixel(id);
    if !pixel.inside || pixel.task.camera.panorama == 0 { return; }
    let hit = trace(pixel.line.ray, query_of(SOLID_LAYER, SIGHT, scene.owner), Hit());
    store_hit(
        pixel.index, hit.distance / pixel.line.stretch, hit.id, hit.triangle_id,
        hit.triangle_id == SKY_TRIANGLE,
    );
    check_loops();
}

fn drawn_hit(pixel: Pixel) -> Hit {
    let id = i32(planes[launch.plane_size + pixel.index]);
    let distance = stored_depth(pixel.index) * pixel.line.stretch;
    if id == 0 { return Hit(min(distance, pixel.line.ray.far), 0, 0, 0); }
    let triangle_id = i32(planes[2 * launch.plane_size + pixel.index]);
    return Hit(distance, id, triangle_id, find_instance(tlas_at(scene.tlas), id));
}

fn write_pixel(pixel: Pixel, bits: vec3u) {
    let at = in_picture(pixel.index);
    picture[at] = bits.x;
    picture[at + 1] = bits.y;
    picture[at + 2] = bits.z;
}

@compute @workgroup_size(TILE, TILE)
fn shade_picture(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32
) {
    let pixel = enter_pixel(id);
    let camera = pixel.task.camera;
    let middle = screen_place(camera, id.xy / TILE * TILE) + f32(TILE - 1) / 2;
    // No two neighbouring pixels are more than 1 / focal radians apart.
    cull_casters(thread, unit(ray_through(camera, middle)), 0.71 * (TILE - 1) / camera.focal);
    if !pixel.inside { return; }
    is_layer_free = camera.panorama == 0 && picture[in_picture(pixel.index)] == 0;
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
