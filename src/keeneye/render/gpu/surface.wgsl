// A surface's colour and normal at a hit, and how light is shown. See shading.wgsl.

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
