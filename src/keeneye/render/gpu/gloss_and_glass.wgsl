// What glossy surfaces reflect, and what see-through layers let pass. See shading.wgsl.

// ---- specular.py

struct Gloss {
    normal: vec3f,
    sight: vec3f,  // from the eye
    cosine: f32,  // between the normal and the way to the eye
    alpha: f32,  // roughness squared
    head_on: vec3f,  // what a facet reflects square on
    rise: vec3f,  // and how much more at a grazing angle
    reflectance: vec3f,  // of light that comes evenly from all round
    diffuse: f32,  // the share of the albedo that is left to the layer underneath
}

fn fresnel_rise(cosine: f32) -> f32 {
    let square = squared(1 - cosine);
    let cube = square * (1 - cosine);
    return cube * (0.4 + 0.6 * square * cube);
}

fn grazing_reflectance(specular: f32) -> f32 { return sqrt(min(specular * 25, 1)); }

fn gloss_of(s: SurfaceSample, sight: vec3f) -> Gloss {
    let specular = s.material.specular;
    let metallic = s.material.metallic;
    let cosine = clamp(-dot(s.normal, sight), 1e-3, 1);
    let alpha = max(squared(s.material.roughness), 1e-3);
    let square = squared(1 - cosine);
    let once = 1 / (1 + 4.071 * alpha * alpha * (cosine + 0.196) / (alpha + 1.398));
    let risen = (fresnel_rise(cosine) + 1.276 * alpha * square)
        / (1 + alpha * (0.365 + 45.524 * alpha + 12.684 * square * square));
    let grazing = grazing_reflectance(specular);
    let head_on = specular * (1 - metallic) * s.cover + s.albedo * metallic;
    let rise = mix(grazing, 1, metallic) * s.cover - head_on;
    let gain = 1 + head_on * (1 / once - 1);
    let diffuse = (1 - metallic) * (1 - (specular * once + (grazing - specular) * risen));
    return Gloss(
        s.normal, sight, cosine, alpha, head_on * gain, rise * gain,
        (head_on * once + rise * risen) * gain, diffuse,
    );
}

// The albedo of a matte surface that would look as bright, in the light of a lamp.
fn highlight(gloss: Gloss, lamp: LightSample) -> vec3f {
    let square = gloss.alpha * gloss.alpha + 0.25 * lamp.width;
    let lit = max(dot(gloss.normal, lamp.direction), 1e-3);
    let halfway = lamp.direction - gloss.sight;
    let length_squared = max(dot(halfway, halfway), 1e-12);
    let height = dot(halfway, gloss.normal);
    let along = halfway - gloss.normal * height;
    let spread = max(dot(along, along) + square * height * height, 1e-15) / length_squared;
    let masking = lit * sqrt(mix(squared(gloss.cosine), 1, square))
        + gloss.cosine * sqrt(mix(lit * lit, 1, square));
    let facet = gloss.head_on + gloss.rise * fresnel_rise(min(0.5 * sqrt(length_squared), 1));
    return facet * (0.5 * square / (spread * spread * masking));
}

fn reflected_direction(gloss: Gloss) -> vec3f {
    return gloss.sight
        + gloss.normal * (2 * gloss.cosine + 1.1 * gloss.alpha * squared(1 - gloss.cosine));
}

fn focused_share(gloss: Gloss) -> f32 {
    return max(1 - gloss.alpha * (1.2 * gloss.cosine * gloss.cosine + 2.2 * gloss.alpha), 0);
}

// ---- glass.py

struct LightBeam {
    light: f32,
    width: f32,
    albedo: f32,
    sought: i32,  // LAMP, SHARP_LIGHT or REFLECTION
    blockers: i32,  // the mode of the ray that looks for anything solid; -1 if there is none
    source: i32,  // an entity whose glowing faces count as the source, or 0
}

// The faces of Cycles' glass that a ray has crossed.
struct Panes {
    faces: i32,
    passed: f32,
    alone: f32,
    carried: f32,
    blur: f32,
    beyond: f32,
    cosine: f32,
    clamp: f32,
}

// The direction beyond a face, and then the share that is mirrored.
fn refraction(way: vec3f, s: SurfaceSample) -> vec4f {
    let root = sqrt(min(s.material.specular, 0.5));
    let index = select((1 - root) / (1 + root), (1 + root) / (1 - root), s.front);
    let near = max(-dot(way, s.normal), 1e-3);
    let far = sqrt(max(1 - (1 - near * near) / (index * index), 0));
    let amplitudes = vec2(near - index * far, index * near - far)
        / vec2(near + index * far, index * near + far);
    return vec4(way / index - s.normal * (far - near / index), 0.5 * dot(amplitudes, amplitudes));
}

fn slant(cosine: f32) -> f32 { return min(6 * (1 - cosine * cosine), 1); }

// `before` and one face more, which is `metres` from the source.
fn crossed(before: Panes, s: SurfaceSample, cosine: f32, beyond: f32, metres: f32) -> Panes {
    var panes = before;
    let alpha = squared(s.material.roughness);
    let restored = min(alpha * (0.9 + 0.8 * alpha), 0.95);
    if panes.faces == 0 {
        let magnified = select(
            1.35 * cosine * cosine * cosine, 1.35 - 0.4 * slant(cosine), metres < 1
        );
        panes.alone = 0.45 + select(0.3 * restored, magnified, s.front);
        panes.beyond = beyond;
        panes.cosine = cosine;
    } else {
        panes.carried = sqrt(panes.carried);
    }
    panes.faces++;
    panes.passed *= mix(0.58 + 0.28 * cosine * cosine, 1, restored);
    panes.blur = max(panes.blur, 0.165 * squared(max(alpha, FILTERED_ALPHA) * beyond));
    panes.clamp = min(panes.clamp, s.material.clamp);
    return panes;
}

fn clamped(panes: Panes, beam: LightBeam, passed: f32, carried: f32, blur: f32) -> f32 {
    let room = panes.clamp / max(carried * beam.light, 1e-12);
    let q = min(room * (blur + 0.08 * beam.width) / (passed * max(panes.cosine, 0.1)), 1);
    let globe = room * (1.3 * panes.beyond * panes.beyond + beam.width);
    return max(min(passed * (2 * sqrt(q) - q), globe), passed * min(room * beam.width, 1));
}

fn caustic(panes: Panes, beam: LightBeam, metres: f32, shadowless: bool) -> f32 {
    let is_lantern = panes.beyond * metres < 1;
    let images = select(1, 1.1 + 0.65 * slant(panes.cosine), is_lantern);
    let first = clamped(panes, beam, panes.alone, beam.albedo, panes.blur * images);
    let aside = select(1, panes.cosine * (1 + 0.15 * slant(panes.cosine)), is_lantern);
    let every = clamped(panes, beam, panes.passed, panes.carried, panes.blur) * aside;
    return select(every + select(0, first, shadowless), first, panes.faces == 1);
}

// The share of a beam that travels the length of a ray: none if anything solid is in the way, and
// otherwise what the layers let pass.
fn transmittance(ray: Ray, beam: LightBeam) -> vec3f {
    var sharp = vec3(1.0);
    var tint = vec3(1.0);
    var panes = Panes(0, 1, 1, beam.albedo, 0, 0, 1, NO_CLAMP);
    var shadowless = true;
    var hit = Hit();
    for (var layer = beam.blockers < 0; ; layer = true) {
        let mode = select(beam.blockers, CASTER, layer);
        hit = trace(ray, query_of(select(SOLID_LAYER, CLEAR_LAYER, layer), mode, 0), hit);
        if hit.id == 0 {
            if layer { break; }
            continue;
        }
        if !layer && hit.id != beam.source { return vec3(0.0); }
        let s = sample_surface(instance_at(hit.instance), footprint_of(ray, hit, 0), layer);
        if !layer {
            if mean_of(s.emitted) <= 0 { return vec3(0.0); }
            hit = Hit();
            continue;
        }
        var straight = s.through;
        var color = s.through;
        if s.material.finished != 0 && s.material.transmission + s.material.frosting > 0 {
            let holes = 1 - s.cover;
            let cosine = min(abs(dot(s.face_normal, ray.direction)), 1);
            let refracted = s.through - holes + s.albedo * s.material.frosting;
            if s.material.clamp < 0.5 * NO_CLAMP && beam.sought != REFLECTION {
                color = refracted;
                straight = vec3(select(1, holes, s.material.shadows != 0));
                shadowless &= s.material.shadows == 0;
                panes = crossed(
                    panes, s, cosine, 1 - hit.distance / ray.far, ray.far - hit.distance
                );
            } else {
                let mirrored = mix(
                    s.material.specular, grazing_reflectance(s.material.specular),
                    fresnel_rise(cosine),
                );
                straight = holes + refracted * (1 - mirrored);
                color = straight;
            }
        }
        sharp *= straight;
        tint *= color;
    }
    if beam.sought == SHARP_LIGHT || panes.faces == 0 { return sharp; }
    var dimmed = beam;
    dimmed.light *= mean_of(tint);
    return sharp + tint * min(caustic(panes, dimmed, ray.far, shadowless), MOST_GAIN - 1);
}
