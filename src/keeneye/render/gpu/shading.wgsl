// Shades one ray. Each section mirrors the module of render/shading that it names, which has the
// reasons and the sources. A driver inlines every call, so each dear function has few callers.

var<private> lighting: Lighting;
// Whether the ray at hand is one that a polished surface reflects.
var<private> in_reflection: bool;
// Whether the eye's ray is known to meet no see-through layer.
var<private> is_layer_free: bool;

// ---- gamma_space.py, and spatial/display.py

fn levels_of(linear: vec3f) -> vec3f {
    let value = saturate(linear);
    return select(
        1.055 * pow(max(value, vec3(1e-3)), vec3(1 / 2.4)) - 0.055, value * 12.92,
        value <= vec3(0.0031308),
    );
}

fn linear_of(levels: vec3f) -> vec3f {
    let value = saturate(levels);
    return select(pow((value + 0.055) / 1.055, vec3(2.4)), value / 12.92, value <= vec3(0.04045));
}

fn gamma_product(albedo: vec3f, light: vec3f) -> vec3f {
    return linear_of(levels_of(albedo) * levels_of(light)) * max(light, vec3(1.0));
}

fn looked_up(table: u32, light: f32) -> f32 {
    let bits = bitcast<u32>(clamp(light + DIMMEST, DIMMEST, BRIGHTEST));
    let pair = vec2_at(table + (bits >> LOW_BITS) - (bitcast<u32>(f32(DIMMEST)) >> LOW_BITS));
    return mix(pair.x, pair.y, f32(extractBits(bits, 0, LOW_BITS)) / f32(1u << LOW_BITS));
}

fn displayed(radiance: vec3f) -> vec3f {
    let exposed = radiance * lighting.gain;
    if lighting.curve == 0 { return saturate(levels_of(exposed)); }
    let curve = tone_curve_at(lighting.curve);
    let mixed = exposed * curve.inset;
    let curved = vec3(
        looked_up(curve.values, mixed.x), looked_up(curve.values, mixed.y),
        looked_up(curve.values, mixed.z),
    );
    return saturate(levels_of(curved * curve.outset));
}

// ---- surface_sample.py and finish.py

// A surface shows `albedo` x (`baked` + other light) + `emitted`, and passes `through`.
struct SurfaceSample {
    point: vec3f,  // just clear of the surface, for shadow rays
    face_normal: vec3f,  // toward the viewer
    normal: vec3f,  // for shading
    texture: vec3f,  // screen values
    albedo: vec3f,
    emitted: vec3f,
    baked: vec3f,
    through: vec3f,
    mapped: bool,  // whether `baked` is the surface's own, and not the light grid's
    material: Material,  // with its textures applied to its numbers
    cover: f32,  // a layer's alpha, or 1
    front: bool,  // whether it is met from its front
}

// A texture's stored values, averaged over the footprint unless it is `sharp`; white if there is
// none.
fn texel_over(at: Footprint, address: u32, uvs: u32, sharp: bool) -> vec4f {
    if address == 0 { return vec4(1.0); }
    let corners = corners_of(uvs, 2, at.bary);
    let gradients = mat2x3(at.second, at.third)
        * transpose(mat2x2((corners[1] - corners[0]).xy, (corners[2] - corners[0]).xy));
    let stretch = at.direction * gradients / max(abs(dot(at.direction, at.normal)), 1e-4);
    let blur = sqrt(
        stretch * stretch + vec2(dot(gradients[0], gradients[0]), dot(gradients[1], gradients[1]))
    );
    return sample_texture(
        address, blend(corners, at.bary).xy, select(blur * at.width, vec2(0.0), sharp)
    );
}

// A normal of the mesh in world axes. It is reversed if the scale is a reflection.
fn vertex_normal(instance: Instance, own: vec3f) -> vec3f {
    return unit(rotate(instance, own * instance.scale.yzx * instance.scale.zxy));
}

fn base_color(instance: Instance, material: Material) -> vec3f {
    return select(instance.color, material.color, instance.color.r < 0);
}

fn sample_surface(instance: Instance, at: Footprint, layer: bool) -> SurfaceSample {
    var material = material_of(at.table, at.face);
    var s = SurfaceSample();
    // Shadow rays start above the triangle, and back along the ray, by more than their rounding
    // error.
    let clearance = 2e-4 + 1e-6 * taxicab(at.corner);
    s.point = at.point - at.direction * (taxicab(at.point) * 1e-5 + clearance);
    s.point += at.normal * (clearance - dot(s.point - at.corner, at.normal));
    s.face_normal = at.normal;
    s.normal = at.normal;
    if at.geometry.normals != 0 {
        let own = vertex_normal(instance, interpolate(at.geometry.normals, 3, at.bary));
        s.normal = select(own * sign(dot(own, at.normal)), at.normal, dot(own, at.normal) == 0);
    }
    s.front = (dot(cross(at.second, at.third), at.direction) < 0) != is_mirrored(instance);

    // A layer's cut-outs are never blurred. Nor is a lightmap, whose tiles are unrelated.
    let cut = material.cutout != 0 || material.mode == MASK;
    var textures = array(
        vec3(material.texture, at.table.uvs, 0),
        vec3(material.emission_texture, at.table.emission_uvs, 0),
        vec3(material.lightmap, at.table.lightmap_uvs, 1),
        vec3(material.metallic_roughness_texture, at.table.uvs, 0),
        vec3(material.transmission_texture, at.table.transmission_uvs, u32(layer && cut)),
        vec3(select(0, material.texture, layer && cut), at.table.uvs, 1));
    var texels: array<vec4f, 6>;
    for (var slot = 0; slot < select(6, 3 * i32(launch.two), IS_SOFTWARE); slot++) {
        texels[slot] = texel_over(at, textures[slot].x, textures[slot].y, textures[slot].z != 0);
    }
    s.texture = texels[0].rgb;
    s.albedo = base_color(instance, material) * linear_of(s.texture);
    if material.has_colors != 0 { s.albedo *= interpolate(at.table.colors, 4, at.bary); }
    s.emitted = material.emission * linear_of(texels[1].rgb) + instance.emission;
    s.mapped = material.lightmap != 0 || material.has_vertex_light != 0;
    if material.lightmap != 0 {
        s.baked = linear_of(texels[2].rgb);
    } else if s.mapped {
        s.baked = interpolate(at.table.vertex_light, 3, at.bary);
    } else {
        let facing = max(dot(s.normal, instance.toward), 0);
        s.baked = linear_of(instance.ambient_level + instance.directed_level * facing)
            * instance.grid_scale;
    }
    material.metallic *= texels[3].b;
    material.roughness *= texels[3].g;
    material.frosting *= texels[4].g;
    material.transmission *= texels[4].r;
    if material.finished == 0 {
        material.specular = 0;
        material.metallic = 0;
        material.frosting = 0;
        material.translucency = 0;
        material.clamp = NO_CLAMP;
    }
    s.cover = 1;
    if layer {
        s.cover = alpha_of(at.table, material, at.bary, select(texels[0].a, texels[5].a, cut))
            * instance.opacity;
        s.through = select(
            1 - s.cover + s.albedo * s.cover * material.transmission, vec3(1.0),
            material.mode == ADD,
        );
        s.albedo *= s.cover * (1 - material.transmission);
        s.emitted *= s.cover;
    }
    if material.unlit != 0 {
        s.emitted += s.albedo;
        s.albedo = vec3(0.0);
    }
    s.material = material;
    return s;
}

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
        if !is_target { waiting = 0xFFFFFFFFu >> (32 - min(count - first, 32)); }
        if !is_target && are_casters_culled { waiting &= atomicLoad(&near_casters[first / 32 % 8]); }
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

// ---- fixed_function.py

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
