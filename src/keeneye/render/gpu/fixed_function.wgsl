// Panda3D's lighting equation. It mirrors render/shading/fixed_function.py.

fn finish_of(instance: Instance, at: Footprint) -> Finish {
    let sets = light_sets_at(lighting.light_sets);
    let index = select(
        0, instance.first_finish + int_at(at.table.face_materials + at.face),
        instance.first_finish != 0,
    );
    return finish_at(sets.finishes + u32(min(index, sets.finish_count - 1)) * FINISH_SIZE);
}

// How a surface takes one lamp.
struct LampUse {
    on: bool,
    at_corners: bool,  // and not at each pixel
    in_levels: bool,  // whether its power is a screen value
    exponent: f32,
}

fn use_of(index: i32, light: Light, finish: Finish) -> LampUse {
    let sets = light_sets_at(lighting.light_sets);
    if lighting.light_sets == 0 || index >= sets.beam_count {
        return LampUse(true, false, false, 0);
    }
    let beam = beam_at(sets.beams + u32(index) * BEAM_SIZE);
    let on = float_at(sets.on + u32(index * sets.set_count + finish.light_set)) > 0;
    return LampUse(
        on, finish.per_vertex != 0 && beam.linear == 0 && light.shadows == 0, beam.linear == 0,
        beam.exponent,
    );
}

fn beam_share(light: Light, exponent: f32, lamp: LightSample) -> f32 {
    return select(
        power_of(saturate(-dot(lamp.direction, light.direction)), exponent), 1, exponent == 0
    );
}

fn lamps_at_corner(instance: Instance, at: Footprint, finish: Finish, vertex: u32) -> vec3f {
    let anchor = anchor_of(instance);
    let point = rotate(
        instance,
        (vec3_at(at.geometry.vertices + 3 * vertex) - anchor.point) * instance.scale + anchor.shift,
    );
    var normal = at.normal;
    if at.geometry.normals != 0 {
        let own = vertex_normal(instance, vec3_at(at.geometry.normals + 3 * vertex));
        normal = select(normal, select(own, -own, is_mirrored(instance)), dot(own, own) > 0.5);
    }
    var levels = vec3(0.0);
    for (var index = 0; index < lighting.light_count; index++) {
        let light = light_at(lighting.lights + u32(index) * LIGHT_SIZE);
        let taken = use_of(index, light, finish);
        if taken.on && taken.at_corners {
            let lamp = sample_light(light, point);
            levels += light.power * lamp.strength * max(dot(lamp.direction, normal), 0)
                * beam_share(light, taken.exponent, lamp);
        }
    }
    return levels;
}

// `levels` is the lamplight that is in screen values, and `linear` is all other light.
fn fixed_function_light(
    instance: Instance, at: Footprint, s: SurfaceSample, finish: Finish, layer: bool, levels: vec3f,
    linear: vec3f,
) -> vec3f {
    let color = levels_of(base_color(instance, s.material));
    let ambient = select(finish.ambient, color, finish.ambient.r < 0);
    let ambient_light = vec3_at(
        light_sets_at(lighting.light_sets).ambients + 3 * u32(finish.light_set)
    );
    var shown = vec3(0.0);
    var diffuse = vec3(0.0);
    for (var corner = 0; corner < 3; corner++) {
        let vertex = at.bary.corners[corner];
        var own = vec3(1.0);
        if s.material.has_colors != 0 { own = levels_of(vec3_at(at.table.colors + 4 * vertex)); }
        let own_diffuse = select(color, color * own, finish.diffuse_by_vertex != 0);
        var lit = finish.glow
            + select(ambient, ambient * own, finish.ambient_by_vertex != 0) * ambient_light;
        if finish.per_vertex != 0 {
            lit = min(lit + own_diffuse * lamps_at_corner(instance, at, finish, vertex), vec3(1.0));
        }
        shown += lit * at.bary.weights[corner];
        diffuse += own_diffuse * at.bary.weights[corner];
    }
    let cover = f32(s.material.unlit == 0)
        * select(1, s.cover * (1 - s.material.transmission), layer);
    let lit = linear_of(min(shown + diffuse * levels, vec3(1.0)) * s.texture);
    return (lit + linear_of(diffuse * s.texture) * linear) * cover;
}
