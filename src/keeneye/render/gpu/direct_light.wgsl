// Lamps and their shadows, the shadows of the light grid, and light from behind. See shading.wgsl.

// ---- lamps.py

struct LightSample {
    direction: vec3f,  // to the lamp
    distance: f32,  // to its edge
    strength: f32,  // the share of its power that would arrive square on
    width: f32,  // the square of its angular radius
}

// `share`, in 0..1, to the nearest 256th of `exponent`. A share of 0 gives 0.
fn power_of(share: f32, exponent: f32) -> f32 {
    return select(0, pow(max(share, 1e-30), floor(exponent * 256 + 0.5) / 256), share > 0);
}

fn sample_light(light: Light, point: vec3f) -> LightSample {
    let half_width = squared(light.half_width);
    if light.sun != 0 { return LightSample(-light.direction, FARTHEST, 1, half_width); }
    let offset = from_base(light.position) - point;
    let square = max(dot(offset, offset), 1e-12);
    let metres = sqrt(square);
    let window = max(1 - squared(squared(metres / light.range)), 0);
    let on_axis = -dot(offset, light.direction) / metres;
    let cone = saturate(on_axis * light.cone.x + light.cone.y);
    var strength = window * cone * cone / square;
    if light.own_falloff != 0 {
        let rim = 1 - power_of(1 - cone, light.exponents.z);
        strength = power_of(window, light.exponents.x) * power_of(rim, light.exponents.y);
        strength /= max(dot(vec3(1, metres, square), light.attenuation), 1e-12);
    }
    if light.area != 0 { strength = max(on_axis, 0) / (square + light.area / PI); }
    let to_edge = metres - light.radius;
    return LightSample(
        offset / metres, to_edge, strength, half_width / max(to_edge * to_edge, half_width + 1e-12)
    );
}

// ---- direct_light.py

// What one lamp gives a surface, after its shadows. Cycles would choose among `lamps` of them.
fn lamplight(light: Light, lamp: LightSample, s: SurfaceSample, lamps: i32) -> vec3f {
    let amount = lamp.strength * dot(lamp.direction, s.normal);
    if !(amount > 0 && dot(lamp.direction, s.face_normal) > 0) { return vec3(0.0); }
    if light.shadows == 0 { return light.power * amount; }
    let ray = Ray(s.point, lamp.direction, 0, lamp.distance * (1 - 1e-5) - 1e-3);
    let albedo = mean_of(s.albedo) + select(0, 0.06, s.material.finished != 0);
    let arriving = lamp.strength * mean_of(light.power) * sqrt(max(f32(lamps), 2) / 2);
    let beam = LightBeam(
        arriving, lamp.width, albedo, select(LAMP, SHARP_LIGHT, light.sun != 0), SHADOW, 0
    );
    return light.power * amount * transmittance(ray, beam);
}

// The share of baked light that is left by the shadow of one instance.
fn grid_shadow(address: u32, s: SurfaceSample) -> f32 {
    let caster = instance_at(address);
    let facing = dot(s.face_normal, caster.toward);
    if facing <= 0 { return 1; }
    var ray = Ray(s.point, caster.toward, 0, caster.shadow_length);
    var query = RayQuery(scene.tlas, SOLID_LAYER, CASTER, 0, address);
    // The ray must meet the caster, and nothing before it: a shadow falls on the first surface
    // only.
    for (var met = false; ; met = true) {
        let hit = trace(ray, query, Hit());
        if (hit.id != 0) == met { return 1; }
        if met { break; }
        ray.far = hit.distance * (1 - 1e-5) - 1e-5;  // A face in the same plane is not before it.
        query = query_of(SOLID_LAYER, SHADOW, caster.id);
    }
    let directed = taxicab(caster.directed) * facing;
    let share = directed / max(directed + taxicab(caster.ambient), 1e-12);
    return 1 - share * (1 - squared(ray.far / caster.shadow_length)) * caster.opacity;
}

// A bit for each caster whose shadow may fall on the workgroup's pixels, once `cull_casters` has
// run. Casters that are 256 apart share one.
var<workgroup> near_casters: array<atomic<u32>, 8>;
var<private> are_casters_culled: bool;

// The workgroup's rays are within `angle` of `direction`. Each of its threads must call this.
fn cull_casters(thread: u32, direction: vec3f, angle: f32) {
    let tlas = tlas_at(scene.tlas);
    let eye = base.part + vec3f(base.whole);
    for (var index = thread; index < u32(tlas.caster_count); index += TILE * TILE) {
        let caster = instance_at(address_of_row(tlas, word_at(tlas.casters + index)));
        let middle = (caster.shadow_low + caster.shadow_high) / 2 - eye;
        let radius = distance(caster.shadow_low, caster.shadow_high) / 2 + 0.01
            + 1e-6 * taxicab(eye);
        let aside = distance(middle, direction * max(dot(middle, direction), 0));
        if aside <= radius + (length(middle) + radius) * (angle + 1e-4) {
            atomicOr(&near_casters[index / 32 % 8], 1u << (index % 32));
        }
    }
    are_casters_culled = true;
    workgroupBarrier();
}

// The last turn is for the target, which is apart from the TLAS.
fn baked_light(s: SurfaceSample) -> vec3f {
    var light = s.baked;
    let place = s.point + base.part + vec3f(base.whole);
    let tlas = tlas_at(scene.tlas);
    let count = u32(tlas.caster_count);
    for (var first = 0u; s.mapped && first < count + 32; first += 32) {
        let is_target = first >= count;
        var waiting = u32(scene.stand_in != 0);
        if !is_target {
            waiting = 0xFFFFFFFFu >> (32 - min(count - first, 32));
            if are_casters_culled { waiting &= atomicLoad(&near_casters[first / 32 % 8]); }
        }
        for (; waiting != 0; waiting &= waiting - 1) {
            var address = scene.stand_in;
            if !is_target {
                let row = word_at(tlas.casters + first + firstTrailingBit(waiting));
                address = address_of_row(tlas, row);
            }
            let caster = instance_at(address);
            if all(place >= caster.shadow_low) && all(place <= caster.shadow_high) {
                if is_target || is_present(caster) { light *= grid_shadow(address, s); }
            }
        }
    }
    return light;
}

// ---- back_light.py

// Cycles' clamp: `radiance`, dimmed until its mean is at most `limit`.
fn within(radiance: vec3f, limit: f32) -> vec3f {
    return radiance * min(limit / max(mean_of(radiance), 1e-12), 1);
}

// Whether an eye looks through a layer by refraction, after which Cycles clamps.
fn is_cycles_glass(s: SurfaceSample) -> bool {
    return s.material.clamp < 0.5 * NO_CLAMP && s.cover * s.material.transmission > 0.5;
}

struct FarSide {
    surface: SurfaceSample,  // the other side of a sheet
    crossing: f32,  // the share of its light that gets across to this one
    is_last: bool,  // whether no other face of Cycles' glass lies just behind it
}

fn far_side(s: SurfaceSample, id: i32, clear: bool) -> FarSide {
    var far = FarSide(s, 1, true);
    let depth = 5e-4 + 3e-5 * taxicab(s.point);
    far.surface.face_normal = -s.face_normal;
    far.surface.normal = -s.normal;
    far.surface.point -= s.face_normal * depth;
    let is_clamped = (clear || s.material.frosting > 0) && s.material.clamp < 0.5 * NO_CLAMP;
    for (var turn = i32(s.material.translucency == 0); turn <= i32(is_clamped); turn++) {
        let query = query_of(
            select(SOLID_LAYER, CLEAR_LAYER, turn == 1), select(LIGHT, CASTER, turn == 1), 0
        );
        let other = trace(Ray(far.surface.point, -s.face_normal, 0, THICKEST_SHEET), query, Hit());
        if turn == 1 {
            far.is_last = other.id == 0;
        } else if other.id == id {
            far.surface.point -= s.face_normal * (other.distance + depth);
            let albedo = mean_of(s.albedo);
            let returned = albedo * (1 - s.material.translucency);
            far.crossing = albedo * s.material.translucency / max(1 - returned * returned, 1e-6);
        }
    }
    return far;
}

// How many times brighter glass shows a lamp than a translucent sheet would.
fn glare_of(lamp: LightSample, normal: vec3f, gloss: Gloss) -> f32 {
    let blur = squared(0.5 * gloss.alpha);
    let aside = lamp.direction - gloss.sight;
    let spread = max(dot(aside, aside) - lamp.width, 0) + sqrt(blur * (blur + lamp.width));
    let share = lamp.width / (blur + lamp.width) + sqrt(blur / (blur + lamp.width));
    return blur / (spread * spread * share * max(dot(lamp.direction, normal), 0.1));
}
