// Shades one ray. Each section, here and in the files that this calls, mirrors the module of
// render/shading that it names, which has the reasons and the sources. A driver inlines every call,
// so each dear function has few callers.

var<private> lighting: Lighting;
// Whether the ray at hand is one that a polished surface reflects.
var<private> in_reflection: bool;
// Whether the eye's ray is known to meet no see-through layer.
var<private> is_layer_free: bool;

// ---- finished_light.py and lit_view.py

// All the light at a surface but the ambient, and what the surface has baked into it.
struct Gathered {
    probes: ProbeLight,
    lamps: vec3f,
    levels: vec3f,  // of the lamps whose power is a screen value, which are not in `lamps`
    highlights: vec3f,  // as radiance
    from_behind: vec3f,  // likewise
}

// It takes one turn for the near side, and one for the far side if light comes through. `clear`
// is for Cycles' glass, and `limit` is that of the glass before it.
fn gather_light(
    instance: Instance, s: SurfaceSample, gloss: Gloss, finish: Finish, finished: bool, clear: bool,
    limit: f32,
) -> Gathered {
    let frosted = s.material.frosting;
    let diffused = s.material.translucency * (1 - frosted);
    let passes = finished && frosted + diffused > 0;
    var found = Gathered();
    var side = FarSide(s, 1, true);
    var even = vec3(0.0);
    var glaring = vec3(0.0);
    var image = vec3(0.0);
    for (var turn = 0; turn <= i32(passes || clear); turn++) {
        let is_far = turn == 1;
        if is_far { side = far_side(s, instance.id, clear); }
        if lighting.probes != 0 && select(!s.mapped, passes, is_far) {
            let in_sight = !is_far && !in_reflection;
            let point = side.surface.point
                + side.surface.face_normal * select(0, CLEARANCE, is_far);
            let baked = probe_light(
                point, side.surface, in_sight, gloss,
                select(0, focused_share(gloss), finished && in_sight),
            );
            if is_far {
                even = baked.light;
                glaring = baked.light;
            } else {
                found.probes = baked;
            }
        }
        for (var index = 0; index < lighting.light_count; index++) {
            let light = light_at(lighting.lights + u32(index) * LIGHT_SIZE);
            let taken = use_of(index, light, finish);
            let lamp = sample_light(light, side.surface.point);
            let glare = glare_of(lamp, side.surface.normal, gloss);
            let imaged = clear && side.is_last && light.sun == 0 && glare > 1e-3;
            if !taken.on || taken.at_corners || (is_far && !passes && !imaged) { continue; }
            let crowd = select(
                lighting.baked_light_count, lighting.light_count, in_reflection && !is_far
            );
            let arriving = lamplight(light, lamp, side.surface, crowd)
                * beam_share(light, taken.exponent, lamp);
            if is_far {
                even += arriving;
                glaring += arriving * glare;
                image += arriving * select(0, glare, imaged);
            } else if taken.in_levels {
                found.levels += arriving;
            } else if any(arriving != vec3(0.0)) {
                found.lamps += arriving;
                // Behind glass, Cycles clamps the lamp's own radiance, as blurred by the facets.
                let room = limit * (lamp.width + 4 * squared(gloss.alpha))
                    / max(lamp.strength * mean_of(light.power), 1e-12);
                let kept = select(1, min(room, 1), clear);
                if finished { found.highlights += arriving * highlight(gloss, lamp) * kept; }
            }
        }
    }
    glaring = within(glaring, select(s.material.clamp, NO_CLAMP, side.is_last));
    found.from_behind = s.albedo * (even * diffused + glaring * frosted) * side.crossing
        * gloss.diffuse + s.through * image;
    return found;
}

// What a ray has gathered, from the eye out to `distance`.
struct Path {
    color: vec3f,
    through: vec3f,
    distance: f32,
    limit: f32,  // Cycles clamps what lit surfaces show behind one face of its glass,
    glow_limit: f32,  // and glow behind two.
    last: vec3f,  // what the last surface reflects, which is not yet in `color`
    way: vec3f,  // to the sky, which one face of that glass bends
}

// The path with the light of one more surface.
fn shade_hit(before: Path, ray: Ray, hit: Hit, spread_angle: f32, layer: bool) -> Path {
    let instance = instance_at(hit.instance);
    let at = footprint_of(ray, hit, spread_angle);
    var s = sample_surface(instance, at, layer);
    if in_reflection { s = facing_ray(s, ray, hit); }
    let has_sets = lighting.light_sets != 0;
    let shows_finishes = (lighting.probes != 0 || lighting.light_count != 0) && lighting.gamma == 0;
    let finished = s.material.finished != 0 && shows_finishes && !has_sets;
    let clear = finished && layer && is_cycles_glass(s);
    var gloss = gloss_of(s, ray.direction);
    var way = ray.direction;
    var trapped = 0.0;
    if clear && before.limit > 0.5 * NO_CLAMP {
        let bent = refraction(way, s);
        way = bent.xyz;
        if !s.front {
            trapped = s.cover * bent.w;
            gloss.head_on = vec3(trapped);
            gloss.rise = vec3(0.0);
            gloss.reflectance = vec3(trapped);
        }
    }
    let passed = select(1 - trapped, 0, trapped > 0.999);
    var finish = Finish();
    if has_sets { finish = finish_of(instance, at); }
    let found = gather_light(instance, s, gloss, finish, finished, clear, before.limit);
    let directed = found.probes.light + found.lamps;
    let kept = gloss.diffuse * (1 - s.material.frosting) * (1 - s.material.translucency);

    var path = before;
    // Gloss is taken to be diffuse, and a point that sees no probe gets the mirror's light.
    if in_reflection {
        let light = directed + s.baked
            + select(mirror.light, vec3(0.0), s.mapped || found.probes.known);
        path.last = within(
            light * (s.albedo * kept + gloss.reflectance) + found.from_behind, s.material.clamp
        );
        s.emitted = min(s.emitted, vec3(probe_volume_at(lighting.probes).split));
    } else if has_sets {
        path.last = fixed_function_light(
            instance, at, s, finish, layer, found.levels, directed + s.baked
        );
    } else if finished {
        var shine = found.highlights + lighting.ambient * trapped;
        if (!layer || passed == 0) && lighting.probes != 0 && is_polished(s, gloss) {
            mirror = Mirror(true, s.point, s.face_normal, gloss, found.probes.light, s.albedo);
        } else {
            shine += found.probes.mirrored * gloss.reflectance;
        }
        if clear && !mirror.is_there {
            path.limit = min(s.material.clamp, before.limit);
            path.glow_limit = before.limit;
            path.way = way;
        }
        path.last = s.albedo * (lighting.ambient + directed * kept) + shine
            + found.from_behind * passed;
    } else {
        let light = lighting.ambient + directed + baked_light(s);
        path.last = select(s.albedo * light, gamma_product(s.albedo, light), lighting.gamma != 0);
    }
    path.color += path.through * within(s.emitted, before.glow_limit);
    if layer && !mirror.is_there {
        path.color += path.through * within(path.last, before.limit);
        path.last = vec3(0.0);
        path.through *= s.through * passed;
    }
    return path;
}

// The path carried on to `end`, from one volume's boundary to the next, by the Beer-Lambert law.
fn through_fog(before: Path, direction: vec3f, end: f32) -> Path {
    var path = before;
    while lighting.fog_count != 0 && path.distance < end {
        var stop = end;
        var density = 0.0;
        var tint = vec3(0.0);
        for (var index = 0u; index < u32(lighting.fog_count); index++) {
            let fog = fog_at(lighting.fogs + index * FOG_SIZE);
            let span = span_in_box(from_base(fog.low), from_base(fog.high), direction);
            if span.x >= span.y || span.y <= path.distance { continue; }
            stop = min(select(span.y, span.x, span.x > path.distance), stop);
            if span.x <= path.distance {
                density += fog.density;
                tint += fog.color * fog.density;
            }
        }
        let passes = exp(-min((stop - path.distance) * density, 80));
        path.color += path.through * tint * ((1 - passes) / max(density, 1e-30));
        path.through *= passes;
        path.distance = stop;
    }
    path.distance = end;
    return path;
}

// sky.py. For a reflection's wide cone, texels are blended in linear light.
fn sky_toward(direction: vec3f, spread_angle: f32) -> vec3f {
    if lighting.sky_texture == 0 { return lighting.sky; }
    let uv = vec2(
        0.5 - angle_of(direction.y, direction.x) / (2 * PI),
        angle_of(length(direction.xy), direction.z) / PI,
    );
    let blur = vec2(0.5, 1) * spread_angle / PI;
    if !in_reflection {
        return lighting.sky * linear_of(sample_texture(lighting.sky_texture, uv, blur).rgb);
    }
    let mipmap = mipmap_at(lighting.sky_texture);
    let quad = quad_in(mipmap, uv, level_for(mipmap, blur) >> 23, mipmap.is_smooth != 0);
    var total = vec3(0.0);
    for (var at = 0; at < 4; at++) { total += linear_of(quad.texels[at].rgb) * quad.weights[at]; }
    return lighting.sky * total;
}

struct Shade {
    radiance: vec3f,
    to_layer: f32,  // the distance to the first, or the length of the ray
    on_target: Hit,  // where the ray first meets the scene's target, if it does
}

// Follows a ray through layers and fog to `solid`, its hit in the solid layer, or to the sky. A sky
// face hides the layers and fog behind it. A reflection finds its own hit, and shades only that.
fn follow(ray: Ray, solid: Hit, spread_angle: f32, shaded: ptr<function, Shade>) -> Path {
    // A layer laid on a surface, such as a stain, counts as in front of it.
    let before_solid = Ray(
        ray.origin, ray.direction, 0, solid.distance * select(1, 1 + 1e-4, solid.id != 0)
    );
    let query = query_of(
        select(CLEAR_LAYER, SOLID_LAYER, in_reflection), select(SIGHT, LIGHT, in_reflection),
        scene.owner,
    );
    var path = Path(vec3(0.0), vec3(1.0), 0, NO_CLAMP, NO_CLAMP, vec3(0.0), ray.direction);
    var hit = Hit();
    for (var layer = true; layer;) {
        if in_reflection || !is_layer_free { hit = trace(before_solid, query, hit); }
        layer = hit.id != 0 && !in_reflection;
        if in_reflection {
            path.distance = hit.distance;
        } else {
            // A partly solid face is in both layers, and must not be counted in each.
            if layer && hit.id == solid.id && hit.triangle_id == solid.triangle_id { continue; }
            if layer {
                (*shaded).to_layer = min((*shaded).to_layer, hit.distance);
            } else {
                hit = solid;
            }
            if hit.id == scene.target_id && (*shaded).on_target.id == 0 {
                (*shaded).on_target = hit;
            }
            if mirror.is_there { continue; }  // the inside of glass, which hides the rest
            path = through_fog(
                path, ray.direction,
                select(FARTHEST, hit.distance, hit.id != 0 || hit.distance < ray.far),
            );
        }
        if hit.id == 0 {
            path.color += path.through
                * within(sky_toward(path.way, spread_angle), path.glow_limit);
        } else {
            path = shade_hit(path, ray, hit, spread_angle, layer);
        }
    }
    return path;
}

// Turn -1 follows the eye's ray. If that ends on a polished surface, the next turns follow the rays
// of its reflection, and the rest add a highlight for each piece of the bake's sources.
fn shade(sight: Ray, solid: Hit, spread_angle: f32) -> Shade {
    let viewed = scene;
    lighting = lighting_at(tlas_at(scene.tlas).lighting);
    // Told what the scene lacks, the compiler drops its code, which frees registers for the rest.
    if !HAS_LAMPS { lighting.light_count = 0; }
    if !HAS_BAKE_OR_SETS {
        lighting.probes = 0;
        lighting.light_sets = 0;
    }
    let volume = probe_volume_at(lighting.probes);
    var shaded = Shade(vec3(0.0), sight.far, Hit());
    var seen: Path;
    var weights = 1e-9;
    var reflected = vec3(0.0);
    var faintest = 0.0;
    mirror = Mirror();
    for (
        var turn = -1; turn < select(0, MIRROR_RAYS + volume.piece_count, mirror.is_there); turn++
    ) {
        in_reflection = HAS_BAKE_OR_SETS && turn >= 0;
        var source = Source(sight, vec3(1.0), LightBeam());
        if in_reflection && turn >= MIRROR_RAYS {
            source = piece_highlight(
                piece_at(volume.pieces + u32(turn - MIRROR_RAYS) * PIECE_SIZE), faintest
            );
        } else {
            var first = solid;
            if in_reflection {
                source = mirrored_ray(turn);
                first = no_hit(source.ray);
            }
            let path = follow(
                source.ray, first,
                select(spread_angle, 0.7 * mirror.gloss.alpha + 0.005, in_reflection), &shaded,
            );
            if !in_reflection {
                seen = path;
                // It stands in if every ray points into the surface.
                reflected = mirror.light * weights;
                scene = Scene(volume.tlas, 0, 0, 0, 0);
                continue;
            }
            weights += source.radiance.r;
            source.radiance *= path.color + path.last;
            source.ray.far = path.distance;
        }
        if source.ray.far > 0 { source.radiance *= transmittance(source.ray, source.beam); }
        reflected += source.radiance;
        if turn == MIRROR_RAYS - 1 {
            reflected *= mirror.gloss.reflectance / weights;
            faintest = 0.003
                * mean_of(reflected + mirror.albedo * mirror.light * mirror.gloss.diffuse);
        }
    }
    scene = viewed;
    shaded.radiance = seen.color + seen.through * within(seen.last + reflected, seen.limit);
    return shaded;
}
